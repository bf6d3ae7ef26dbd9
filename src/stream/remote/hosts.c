/* libpq's lists of hosts, addresses and ports. */
#include "postgres.h"

#include <math.h>

#include "lib/stringinfo.h"
#include "nodes/makefuncs.h"

#include "stream/remote/hosts.h"

/* As libpq has it, so also from a service file. Empty if it is not set. */
static char *
option_value(PGconn *libpq, const char *keyword)
{
	PQconninfoOption *options = PQconninfo(libpq);
	char			 *value = NULL;
	bool			  is_lost = options == NULL;

	for (const PQconninfoOption *option = options; !is_lost && option->keyword != NULL; option++)
		if (option->val != NULL && strcmp(option->keyword, keyword) == 0)
		{
			value = palloc_extended(strlen(option->val) + 1, MCXT_ALLOC_NO_OOM);
			is_lost = value == NULL;
			if (!is_lost)
				memcpy(value, option->val, strlen(option->val) + 1);
		}
	PQconninfoFree(options);
	if (is_lost)
		ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory"));
	return value != NULL ? value : pstrdup("");
}

static List *
option_items(PGconn *libpq, const char *keyword)
{
	List *items = list_make1(option_value(libpq, keyword));

	for (char *comma; (comma = strchr(llast(items), ',')) != NULL; *comma = '\0')
		items = lappend(items, comma + 1);
	return items;
}

/* A list of one item serves every host. */
static const char *
item_for(const List *items, int host)
{
	return list_nth(items, host % Max(list_length(items), 1));
}

static bool
may_be(const List *items, int host, const char *current)
{
	return item_for(items, host)[0] == '\0' || strcmp(item_for(items, host), current) == 0;
}

static int
host_count(PGconn *libpq)
{
	return Max(list_length(option_items(libpq, "host")),
			   list_length(option_items(libpq, "hostaddr")));
}

double
host_patience(PGconn *libpq, double timeout)
{
	int	   count = host_count(libpq);
	double wanted = strtod(option_value(libpq, "connect_timeout"), NULL);

	if (count < 2)
		return INFINITY;
	return wanted > 0 ? Min(wanted, timeout / count) : timeout / count;
}

static DefElem *
rotated(const char *keyword, const List *items, int first)
{
	StringInfo list = makeStringInfo();

	for (int i = 0; i < list_length(items); i++)
		appendStringInfo(list, "%s%s", i > 0 ? "," : "", item_for(items, first + i));
	return makeDefElem(pstrdup(keyword), (Node *) makeString(list->data), -1);
}

List *
hosts_from_next(PGconn *libpq)
{
	List *hosts = option_items(libpq, "host");
	List *addresses = option_items(libpq, "hostaddr");
	List *ports = option_items(libpq, "port");
	int	  count = host_count(libpq);
	int	  next = 1;

	for (int host = count - 1; host >= 0; host--)
		if (may_be(hosts, host, PQhost(libpq)) && may_be(addresses, host, PQhostaddr(libpq)) &&
			may_be(ports, host, PQport(libpq)))
			next = host + 1;
	return list_make4(rotated("host", hosts, next), rotated("hostaddr", addresses, next),
					  rotated("port", ports, next),
					  rotated("load_balance_hosts", list_make1(pstrdup("disable")), 0));
}

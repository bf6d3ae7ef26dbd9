/* Reading time zones' names without the session's settings. */
#include "postgres.h"

#include "parser/scansup.h"
#include "utils/datetime.h"
#include "utils/tzparser.h"

#include "api/compat.h"
#include "stream/source/zone.h"

static Zone
zone_of_rules(const char *name, const char *abbreviation)
{
	Zone zone = {.rules = pg_tzset(name), .abbreviation = abbreviation};

	if (zone.rules == NULL)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name));
	return zone;
}

static char *
lower_case(const char *name)
{
	return downcase_truncate_identifier(name, (int) strlen(name), false);
}

static bool
find_in_set(const TimeZoneAbbrevTable *set, const char *name, Zone *zone)
{
	const char *token = lower_case(name);

	for (int i = 0; set != NULL && i < set->numabbrevs; i++)
	{
		const datetkn *entry = &set->abbrevs[i];

		if (strncmp(token, entry->token, TOKMAXLEN) != 0)
			continue;
		if (entry->type == DYNTZ)
			*zone = zone_of_rules(
				((const DynamicZoneAbbrev *) ((const char *) set + entry->value))->zone, name);
		else
			*zone = (Zone){.offset = entry->value};
		return true;
	}
	return false;
}

static bool
find_zone(const char *name, Zone *zone)
{
	/* Kept for the life of the process. Version 0.1.0 may have stored a name that only Australia
	 * has. */
	static TimeZoneAbbrevTable *default_set = NULL;
	static TimeZoneAbbrevTable *australian_set = NULL;

	if (default_set == NULL && (default_set = load_tzoffsets("Default")) == NULL)
		ereport(ERROR, errcode(ERRCODE_CONFIG_FILE_ERROR),
				errmsg("could not load the Default set of time zone abbreviations"));
	if (find_in_set(default_set, name, zone))
		return true;
	*zone = (Zone){.rules = pg_tzset(name)};
	if (zone->rules != NULL)
		return true;
	if (australian_set == NULL)
		australian_set = load_tzoffsets("Australia");
	return find_in_set(australian_set, name, zone);
}

Zone
zone_named(const char *name)
{
	Zone zone;

	if (!find_zone(name, &zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name));
	return zone;
}

Zone
zone_in_session(const char *name)
{
	Zone zone = {0};
	int	 kind;

	decode_zone_abbreviation(lower_case(name), &kind, &zone.offset, &zone.rules);
	if (kind == TZ || kind == DTZ)
		return (Zone){.offset = zone.offset};
	if (kind == DYNTZ)
		return (Zone){.rules = zone.rules, .abbreviation = name};
	return zone_of_rules(name, NULL);
}

/* POSIX counts westwards. */
static char *
offset_name(int offset)
{
	int	  seconds = abs(offset);
	char *name = psprintf("UTC%c%02d:%02d", offset > 0 ? '-' : '+', seconds / SECS_PER_HOUR,
						  seconds / SECS_PER_MINUTE % MINS_PER_HOUR);

	return seconds % SECS_PER_MINUTE == 0 ? name
										  : psprintf("%s:%02d", name, seconds % SECS_PER_MINUTE);
}

const char *
zone_pin(const char *name)
{
	Zone meant = zone_in_session(name);
	Zone stored;

	/* Scans and partitions' bounds allow a day for the offset. */
	if (llabs(zone_instant(&meant, 0)) >= USECS_PER_DAY)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("timezone must be less than a day from UTC, not \"%s\"", name));
	if (find_zone(name, &stored) && stored.rules == meant.rules && stored.offset == meant.offset &&
		stored.abbreviation == meant.abbreviation)
		return name;
	if (meant.rules != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("timezone \"%s\" has a meaning that only this session's settings give it", name),
			errhint("Give a full name, such as \"Europe/Berlin\"."));
	return offset_name(meant.offset);
}

TimestampTz
zone_instant(const Zone *zone, Timestamp local)
{
	struct pg_tm fields;
	fsec_t		 fraction;
	int			 west;

	if (zone->rules == NULL)
		return local - zone->offset * USECS_PER_SEC;
	if (timestamp2tm(local, NULL, &fields, &fraction, NULL, zone->rules) != 0)
		elog(ERROR, "timestamp out of range");
	west = zone->abbreviation != NULL
			   ? DetermineTimeZoneAbbrevOffset(&fields, zone->abbreviation, zone->rules)
			   : DetermineTimeZoneOffset(&fields, zone->rules);
	return local + west * USECS_PER_SEC;
}

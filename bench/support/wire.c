/* What a backend has sent and received over TCP, as the kernel counts it. */
#include "postgres.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "fmgr.h"

#define HIGHEST_DESCRIPTOR 1023

PG_FUNCTION_INFO_V1(bench_tcp_bytes);

/* Payload in both directions, over the sockets that are open now. */
Datum
bench_tcp_bytes(PG_FUNCTION_ARGS)
{
	int64 bytes = 0;

	for (int descriptor = 0; descriptor <= HIGHEST_DESCRIPTOR; descriptor++)
	{
		struct tcp_info info = {0};
		socklen_t		length = sizeof(info);

		if (getsockopt(descriptor, IPPROTO_TCP, TCP_INFO, &info, &length) == 0)
			bytes += (int64) (info.tcpi_bytes_received + info.tcpi_bytes_acked);
	}
	PG_RETURN_INT64(bytes);
}

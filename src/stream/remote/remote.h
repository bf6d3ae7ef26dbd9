/*
 * remote/ spreads a question over a stream's nodes, which are streams on other servers.
 *
 * coordinator.c makes an inquiry of a question, and inquiry.c sends that to one replica of each
 * shard, as message.c or old_nodes.c words it. serve.c is the other end, and may inquire in its
 * turn. Each reply names the streams that it holds, so none is counted twice. A shard that does not
 * reply makes the error 1, or the question fail. mirror.c keeps copies of monitors on the nodes.
 */
#ifndef SQM_STREAM_REMOTE_REMOTE_H
#define SQM_STREAM_REMOTE_REMOTE_H

#include "stream/remote/coordinator.h"
#include "stream/remote/mirror.h"
#include "stream/remote/naming.h"
#include "stream/remote/settings.h"
#include "stream/read/read.h"

#endif

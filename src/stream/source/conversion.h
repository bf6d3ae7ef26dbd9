/* Refusing DDL that would turn a followed table into one that cannot be followed. */
#ifndef SQM_STREAM_CONVERSION_H
#define SQM_STREAM_CONVERSION_H

#include "nodes/nodes.h"

/* Call at ddl_command_end, before the command is followed. */
extern void check_for_conversion(const Node *command);

#endif

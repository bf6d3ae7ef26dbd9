/* CRC-32C (Castagnoli), as in iSCSI and PostgreSQL's WAL. */
#ifndef SQM_CORE_DETAIL_CRC32C_H
#define SQM_CORE_DETAIL_CRC32C_H

#include "core/host.h"

extern uint32_t crc32c(const uint8_t *bytes, size_t length);

#endif

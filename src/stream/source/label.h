/*
 * Labels as sketches store them. A restore converts the source's text to the new database's
 * encoding, but not the bytes inside packs. So a stream keeps for life the encoding that it began
 * in, and labels are converted on their way in. Text that this encoding cannot hold is stored as a
 * zero byte, which no text has, and then UTF-8.
 */
#ifndef SQM_STREAM_SOURCE_LABEL_H
#define SQM_STREAM_SOURCE_LABEL_H

#include "core/storage/pack.h"
#include "stream/catalog/catalog.h"

/* Such a label is the same in every encoding. */
extern bool label_is_ascii(Label label);

/* From the database's encoding, and back. The result may point into the argument. */
extern Label label_to_stored(const Stream *stream, Label label);
extern Label label_from_stored(const Stream *stream, Label stored);

/*
 * For a stored label that did not match the one asked for. Refuse to go on if it shows that the
 * stream is wrong about its encoding, as it may then be that very label.
 */
extern void label_check_mismatch(const Stream *stream, Label asked, Label stored);

#endif

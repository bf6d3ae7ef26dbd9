/*
 * Keeping the sealed history of a stream that a cascade drops. The event trigger that
 * hears of a drop runs when the definition view is gone, so a hook reads the definition view just before.
 */
#ifndef SQM_STREAM_RESCUE_H
#define SQM_STREAM_RESCUE_H

extern void rescue_register_hook(void);

/* Before a table is dropped, read what is dirty from it, if that can be done. */
extern void rescue_prepare(Oid table);

/* Detach the stream under a new name. False if it has no sealed history to keep. */
extern bool rescue_stream(int64 stream_id);

#endif

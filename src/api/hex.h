/* The text form of every stored type: its bytes in hexadecimal. */
#ifndef SQM_API_HEX_H
#define SQM_API_HEX_H

/* "makers" names the functions that build a value of the type, for the hint of an error. */
extern bytea *bytes_from_hex(const char *digits, const char *type_name, const char *makers);

extern char *bytes_to_hex(const bytea *bytes);

#endif

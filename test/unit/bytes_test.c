/* The number encodings under every stored format. */
#include "core/bytes.h"
#include "core/random.h"
#include "harness.h"

static void
encodings_are_fixed(void)
{
	static const uint8_t expected[] = {0xAC, 0x02, 0x05, 0, 0, 0, 0, 0, 0, 0xF0, 0x3F};
	uint8_t				 bytes[32];
	uint8_t				*end = put_double(put_signed_varint(put_varint(bytes, 300), -3), 1);

	CHECK(end - bytes == sizeof(expected), "%td bytes", end - bytes);
	CHECK(memcmp(bytes, expected, sizeof(expected)) == 0, "other bytes");
}

static void
integers_round_trip(void)
{
	Random random = random_from_seed(1);

	for (int i = 0; i < 100000; i++)
	{
		uint64_t   number = random_bits(&random) >> (i % 64);
		uint8_t	   bytes[2 * VARINT_MAX_BYTES];
		uint8_t	  *end = put_signed_varint(put_varint(bytes, number), (int64_t) ~number);
		ByteReader reader = {bytes, end, "number"};

		CHECK(take_varint(&reader) == number, "case %d", i);
		CHECK(take_signed_varint(&reader) == (int64_t) ~number, "case %d", i);
		CHECK(bytes_left(&reader) == 0, "case %d", i);
	}
}

static void
bad_bytes_are_refused(void)
{
	uint8_t bytes[11];

	memset(bytes, 0xFF, sizeof(bytes));
	CHECK_FAILS(take_varint(&(ByteReader){bytes, bytes + 3, "number"}), "truncated");
	CHECK_FAILS(take_double(&(ByteReader){bytes, bytes + 7, "number"}), "truncated");
	CHECK_FAILS(take_varint(&(ByteReader){bytes, bytes + 11, "number"}), "too long");
}

int
main(void)
{
	RUN(encodings_are_fixed);
	RUN(integers_round_trip);
	RUN(bad_bytes_are_refused);
	return 0;
}

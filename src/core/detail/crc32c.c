/* The processor's instruction where it has one, and otherwise eight bytes a step by tables. */
#include "core/detail/crc32c.h"
#include "core/detail/frame.h"
#include "core/sketch/search.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/* With its bits reversed, as are all polynomials here. */
#define POLYNOMIAL 0x82F63B78

#define BYTES_BETWEEN_CANCEL_CHECKS ((size_t) 1 << 24)

/* tables[n][b] is the remainder of the byte b followed by n zero bytes. */
static uint32_t tables[8][256];

static void
fill_tables(void)
{
	for (uint32_t byte = 0; byte < 256; byte++)
	{
		uint32_t crc = byte;

		for (int n = 0; n < 8; n++)
		{
			for (int bit = 0; bit < 8; bit++)
				crc = (crc >> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
			tables[n][byte] = crc;
		}
	}
}

static uint32_t
extend_portable(uint32_t crc, const uint8_t *bytes, size_t length)
{
	if (tables[0][1] == 0)
		fill_tables();
	for (; length >= 8; bytes += 8, length -= 8)
	{
		uint64_t word = load_uint64(bytes) ^ crc;

		crc = 0;
#pragma GCC unroll 8
		for (int i = 0; i < 8; i++)
			crc ^= tables[7 - i][(uint8_t) (word >> 8 * i)];
	}
	for (size_t i = 0; i < length; i++)
		crc = (crc >> 8) ^ tables[0][(uint8_t) (crc ^ bytes[i])];
	return crc;
}

#ifdef __x86_64__
/*
 * The instruction takes three cycles but can start in each, so three stripes run side by side. A
 * stripe's remainder is then moved past the n bytes after it by multiplying by x^(8n - 33): the
 * product and the instruction that reduces it supply the other 33 powers.
 */
#define STRIPE_BYTES ((size_t) 128)
#define PAST_ONE_STRIPE 0x0D3B6092
#define PAST_TWO_STRIPES 0xB9E02B86

__attribute__((target("pclmul"))) static inline uint64_t
carryless_product(uint64_t a, uint64_t b)
{
	return _mm_cvtsi128_si64(_mm_clmulepi64_si128(_mm_cvtsi64_si128(a), _mm_cvtsi64_si128(b), 0));
}

__attribute__((target("sse4.2,pclmul"))) static uint32_t
extend_in_hardware(uint64_t crc, const uint8_t *bytes, size_t length)
{
	for (; length >= 3 * STRIPE_BYTES; bytes += 3 * STRIPE_BYTES, length -= 3 * STRIPE_BYTES)
	{
		uint64_t second = 0;
		uint64_t third = 0;

#pragma GCC unroll 4
		for (size_t i = 0; i < STRIPE_BYTES; i += 8)
		{
			crc = _mm_crc32_u64(crc, load_uint64(bytes + i));
			second = _mm_crc32_u64(second, load_uint64(bytes + STRIPE_BYTES + i));
			third = _mm_crc32_u64(third, load_uint64(bytes + 2 * STRIPE_BYTES + i));
		}
		crc = third ^ _mm_crc32_u64(0, carryless_product(crc, PAST_TWO_STRIPES) ^
										   carryless_product(second, PAST_ONE_STRIPE));
	}
	for (; length >= 8; bytes += 8, length -= 8)
		crc = _mm_crc32_u64(crc, load_uint64(bytes));
	for (size_t i = 0; i < length; i++)
		crc = _mm_crc32_u8(crc, bytes[i]);
	return crc;
}
#endif

static uint32_t
extend(uint32_t crc, const uint8_t *bytes, size_t length)
{
#ifdef __x86_64__
	if (search_chosen_path() != SEARCH_PORTABLE && __builtin_cpu_supports("sse4.2") &&
		__builtin_cpu_supports("pclmul"))
		return extend_in_hardware(crc, bytes, length);
#endif
	return extend_portable(crc, bytes, length);
}

uint32_t
crc32c(const uint8_t *bytes, size_t length)
{
	uint32_t crc = UINT32_MAX;

	while (length > BYTES_BETWEEN_CANCEL_CHECKS)
	{
		crc = extend(crc, bytes, BYTES_BETWEEN_CANCEL_CHECKS);
		bytes += BYTES_BETWEEN_CANCEL_CHECKS;
		length -= BYTES_BETWEEN_CANCEL_CHECKS;
		host_check_cancel();
	}
	return ~extend(crc, bytes, length);
}

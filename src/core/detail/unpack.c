/*
 * Eight offsets take a whole number of bytes, as many as the width. So wherever a range starts,
 * each eight lie at the same bits of their bytes, and one set of shuffles and shifts serves them
 * all.
 *
 * A vector loop returns how many values it did, and plain code does the rest.
 */
#include "core/detail/unpack.h"
#include "core/detail/coding.h"
#include "core/sketch/search.h"

#ifdef __x86_64__
#include <immintrin.h>

#define AVX2 __attribute__((target("avx2")))
#define AVX512 __attribute__((target("avx512f,avx512bw,avx512dq")))

typedef uint64_t Words __attribute__((vector_size(32), aligned(1), may_alias));
typedef int64_t	 SignedWords __attribute__((vector_size(32), aligned(1), may_alias));
typedef double	 Doubles __attribute__((vector_size(32), aligned(1), may_alias));

/* Fewer values than this do not repay setting up a vector loop. */
#define LEAST_FOR_VECTORS 4

static bool
use_avx2(size_t count)
{
	return count >= LEAST_FOR_VECTORS && search_chosen_path() != SEARCH_PORTABLE &&
		   __builtin_cpu_supports("avx2");
}

static bool
use_avx512(size_t count)
{
	return use_avx2(count) && search_chosen_path() != SEARCH_AVX2 &&
		   __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq");
}

/* Each lane joins the two words that its offset may straddle. Masks keep within both buffers. */
AVX512 static size_t
unpack_avx512(const Integers *column, size_t first, size_t count, char *out)
{
	size_t	width = column->width;
	size_t	byte = first * width / 8;
	__m512i lanes = _mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7);
	__m512i starts =
		_mm512_mul_epu32(lanes, _mm512_set1_epi64(width)) + (int64_t) (first * width % 8);
	__m512i		   low_words = _mm512_srli_epi64(starts, 6);
	__m512i		   shifts = starts & 63;
	__m512i		   mask = _mm512_set1_epi64(low_bits(width));
	__m512i		   base = _mm512_set1_epi64(column->base);
	__m512i		   step = _mm512_set1_epi64(column->step);
	size_t		   readable = column->readable;
	bool		   has_step = column->step != 1;
	const uint8_t *bits = column->bits;

	for (size_t done = 0; done < count; done += 8, byte += width)
	{
		__m512i words = readable - byte >= 64
							? _mm512_loadu_si512(bits + byte)
							: _mm512_maskz_loadu_epi8(low_bits(readable - byte), bits + byte);
		__m512i low = _mm512_srlv_epi64(_mm512_permutexvar_epi64(low_words, words), shifts);
		__m512i high =
			_mm512_sllv_epi64(_mm512_permutexvar_epi64(low_words + 1, words), 64 - shifts);
		__m512i offsets = (low | high) & mask;
		__m512i numbers =
			_mm512_add_epi64(base, has_step ? _mm512_mullo_epi64(offsets, step) : offsets);

		if (count - done >= 8)
			_mm512_storeu_si512(out + 8 * done, numbers);
		else
			_mm512_mask_storeu_epi64(out + 8 * done, low_bits(count - done), numbers);
	}
	return count;
}

/* Four offsets: each half of the vector loads 16 bytes, and shuffles a word to each of two. */
typedef struct Quartet
{
	size_t	low_byte;
	size_t	high_byte;
	__m256i shuffle;
	Words	shifts;
} Quartet;

AVX2 static inline Quartet
quartet_at(size_t bit, size_t width)
{
	const uint64_t in_order = UINT64_C(0x0706050403020100);
	const uint64_t each_byte = UINT64_C(0x0101010101010101);
	size_t		   third = bit + 2 * width;

	return (Quartet){bit / 8, third / 8,
					 _mm256_setr_epi64x(in_order, in_order + (bit % 8 + width) / 8 * each_byte,
										in_order, in_order + (third % 8 + width) / 8 * each_byte),
					 (Words){bit, bit + width, third, third + width} % 8};
}

AVX2 static inline Words
load_quartet(const uint8_t *bytes, Quartet quartet)
{
	__m256i halves = _mm256_loadu2_m128i((const __m128i *) (bytes + quartet.high_byte),
										 (const __m128i *) (bytes + quartet.low_byte));

	return (Words) _mm256_shuffle_epi8(halves, quartet.shuffle) >> quartet.shifts;
}

AVX2 static size_t
unpack_avx2(Integers column, size_t first, size_t count, char *out)
{
	size_t	 bit = first * column.width;
	Quartet	 early = quartet_at(bit % 8, column.width);
	Quartet	 late = quartet_at(bit % 8 + 4 * column.width, column.width);
	uint64_t mask = low_bits(column.width);
	size_t	 done = 0;

	for (size_t byte = bit / 8; count - done >= 8 && byte + late.high_byte + 16 <= column.readable;
		 done += 8, byte += column.width)
	{
		Words  low = load_quartet(column.bits + byte, early) & mask;
		Words  high = load_quartet(column.bits + byte, late) & mask;
		Words *numbers = (Words *) (out + 8 * done);

		if (column.step != 1)
		{
			low *= column.step;
			high *= column.step;
		}
		numbers[0] = column.base + low;
		numbers[1] = column.base + high;
	}
	return done;
}

AVX2 static inline Words
flip_negatives(Words bits)
{
	return bits ^ (Words) ((SignedWords) bits < 0) >> 1;
}

AVX2 static size_t
values_avx2(double *values, size_t count, unsigned coding)
{
	Words *words = (Words *) values;
	double scale = coding_scale(coding);

	if (coding == REAL_ORDERED)
		for (size_t i = 0; i < count / 4; i++)
			words[i] = flip_negatives(words[i]);
	else if (coding == REAL_FLOAT4)
		for (size_t i = 0; i < count / 4; i++)
		{
			__m128i numbers = _mm256_castsi256_si128(_mm256_permutevar8x32_epi32(
				(__m256i) words[i], _mm256_setr_epi32(0, 2, 4, 6, 0, 0, 0, 0)));

			words[i] = (Words) _mm256_cvtps_pd(
				_mm_castsi128_ps(numbers ^ _mm_srli_epi32(_mm_srai_epi32(numbers, 31), 1)));
		}
	else
		for (size_t i = 0; i < count / 4; i++)
			words[i] = (Words) (((Doubles) (words[i] + ROUNDER_BITS) - ROUNDER) / scale);
	return count / 4 * 4;
}

AVX2 static size_t
ordered_numbers_avx2(const double *values, size_t count, int64_t *numbers)
{
	for (size_t i = 0; i < count / 4; i++)
		((Words *) numbers)[i] = flip_negatives(((const Words *) values)[i]);
	return count / 4 * 4;
}

AVX2 static size_t
decimal_numbers_avx2(const double *values, size_t count, double scale, int64_t *numbers,
					 bool *holds)
{
	SignedWords held = {-1, -1, -1, -1};

	for (size_t i = 0; i < count / 4; i++)
	{
		Doubles value = ((const Doubles *) values)[i];
		Doubles scaled = value * scale;
		Doubles rounded = scaled + ROUNDER;

		((Words *) numbers)[i] = (Words) rounded - ROUNDER_BITS;
		held &= (SignedWords) ((Words) ((rounded - ROUNDER) / scale) == (Words) value);
		held &=
			(SignedWords) ((Doubles) ((Words) scaled & INT64_MAX) < (double) (DECIMAL_LIMIT - 1));
	}
	*holds = _mm256_movemask_pd((__m256d) held) == 0xF;
	return count / 4 * 4;
}

AVX512 static size_t
extremes_avx512(const int64_t *numbers, size_t count, int64_t *least, int64_t *most)
{
	__m512i low = _mm512_set1_epi64(numbers[0]);
	__m512i high = low;

	for (size_t i = 0; i + 8 <= count; i += 8)
	{
		low = _mm512_min_epi64(low, _mm512_loadu_si512(numbers + i));
		high = _mm512_max_epi64(high, _mm512_loadu_si512(numbers + i));
	}
	*least = _mm512_reduce_min_epi64(low);
	*most = _mm512_reduce_max_epi64(high);
	return count / 8 * 8;
}
#endif

void
unpack_integers(const Integers *column, size_t first, size_t count, void *numbers)
{
	/* A copy, which the stores below cannot change. */
	Integers packed = *column;
	size_t	 done = 0;

#ifdef __x86_64__
	if (use_avx512(count))
		done = unpack_avx512(column, first, count, numbers);
	else if (use_avx2(count))
		done = unpack_avx2(packed, first, count, numbers);
#endif
	for (; done < count; done++)
	{
		int64_t number = integer_at(&packed, first + done);

		memcpy((char *) numbers + done * sizeof(number), &number, sizeof(number));
	}
}

void
values_of_numbers(double *values, size_t count, unsigned coding)
{
	size_t done = 0;

	if (coding == REAL_PLAIN)
		return;
#ifdef __x86_64__
	if (use_avx2(count))
		done = values_avx2(values, count, coding);
#endif
	for (; done < count; done++)
		values[done] = value_of_number(bits_of(values[done]), coding);
}

bool
numbers_of_values(const double *values, size_t count, unsigned coding, int64_t *numbers)
{
	size_t done = 0;
	bool   holds = true;

#ifdef __x86_64__
	if (coding == REAL_ORDERED && use_avx2(count))
		done = ordered_numbers_avx2(values, count, numbers);
	else if (coding >= REAL_DECIMAL && use_avx2(count))
		done = decimal_numbers_avx2(values, count, coding_scale(coding), numbers, &holds);
#endif
	for (; done < count; done++)
	{
		numbers[done] = number_of_value(values[done], coding);
		holds &= coding_holds(values[done], coding);
	}
	return holds;
}

void
find_extremes(const int64_t *numbers, size_t count, int64_t *least, int64_t *most)
{
	int64_t low = numbers[0];
	int64_t high = numbers[0];
	size_t	done = 0;

#ifdef __x86_64__
	if (use_avx512(count))
		done = extremes_avx512(numbers, count, &low, &high);
#endif
	for (; done < count; done++)
	{
		low = numbers[done] < low ? numbers[done] : low;
		high = numbers[done] > high ? numbers[done] : high;
	}
	*least = low;
	*most = high;
}

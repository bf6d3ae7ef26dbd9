/*
 * First every pixel that an edge comes near is marked as border. The rest fall into
 * areas that no edge divides, so one tested point settles each.
 */
#include <string.h>

#include "core/grid/raster.h"
#include "core/sketch/search.h"

#ifdef __x86_64__
#include <immintrin.h>
#endif

/*
 * As a share of the coordinates involved. It is well above both the rounding here and
 * the margin within which the outline lets a point test err.
 */
#define ROUNDING_MARGIN 0x1p-42

#define HALF_SIDE (RASTER_SIDE / 2.0)
#define WHOLE_ROW UINT64_MAX

/* A pixel's column and row are the first bits of the halves of a reading's place. */
#define COLUMN_SHIFT 26
#define ROW_SHIFT 10

/* The frame turned round: a column or a row as a function of the offset from the cell's center. */
typedef struct Canvas
{
	Raster *raster;
	double	center_x;
	double	center_y;
	double	magnitude; /* of the cell's coordinates */
	Affine	column;
	Affine	row;
} Canvas;

static Affine
inverse_affine(const CellFrame *frame, double per_x, double per_y)
{
	return (Affine){HALF_SIDE, per_x, per_y,
					fabs(per_x) * frame->x.margin + fabs(per_y) * frame->y.margin};
}

static inline double
affine_at(const Affine *affine, double x, double y)
{
	return affine->at_center + affine->per_x * x + affine->per_y * y;
}

static inline double
affine_error(const Affine *affine, double rounding)
{
	return affine->margin + (fabs(affine->per_x) + fabs(affine->per_y)) * rounding;
}

static inline int
nearest_pixel(double position)
{
	return (int) lesser(greater(position, 0), RASTER_SIDE - 1);
}

/* The pixels of a row from one position to another. */
static inline uint64_t
pixels_between(double left, double right)
{
	if (right < 0 || left >= RASTER_SIDE)
		return 0;
	return (WHOLE_ROW << nearest_pixel(left)) &
		   (WHOLE_ROW >> (RASTER_SIDE - 1 - nearest_pixel(right)));
}

static void
mark_edge(void *context, const Edge *edge)
{
	const Canvas *canvas = context;
	double		  x0 = edge->x0 - canvas->center_x;
	double		  y0 = edge->y0 - canvas->center_y;
	double		  x1 = edge->x1 - canvas->center_x;
	double		  y1 = edge->y1 - canvas->center_y;
	double		  rounding =
		ROUNDING_MARGIN * (canvas->magnitude + fabs(x0) + fabs(y0) + fabs(x1) + fabs(y1));
	double column_error = affine_error(&canvas->column, rounding);
	double row_error = affine_error(&canvas->row, rounding);
	Edge   drawn = {affine_at(&canvas->column, x0, y0), affine_at(&canvas->row, x0, y0),
					affine_at(&canvas->column, x1, y1), affine_at(&canvas->row, x1, y1)};
	double bottom = lesser(drawn.y0, drawn.y1);
	double top = greater(drawn.y0, drawn.y1);
	double slope;

	/* This also keeps out whatever has overflowed. */
	if (!(column_error < RASTER_SIDE && row_error < RASTER_SIDE))
	{
		raster_fill(canvas->raster, CELL_BORDER);
		return;
	}
	if (top + row_error < 0 || bottom - row_error >= RASTER_SIDE)
		return;

	slope = (drawn.x1 - drawn.x0) / (drawn.y1 - drawn.y0);
	for (int row = nearest_pixel(bottom - row_error), last = nearest_pixel(top + row_error);
		 row <= last; row++)
	{
		double from = drawn.x0;
		double to = drawn.x1;

		/* Keep the part of the edge that is within the error of this row. */
		if (top > bottom)
		{
			from = drawn.x0 + slope * (lesser(greater(row - row_error, bottom), top) - drawn.y0);
			to = drawn.x0 + slope * (lesser(greater(row + 1 + row_error, bottom), top) - drawn.y0);
		}
		canvas->raster->border[row] |=
			pixels_between(lesser(from, to) - column_error, greater(from, to) + column_error);
	}
}

static void
mark_border(Raster *raster, const CellFrame *frame, const Outline *outline)
{
	const Affine *x = &frame->x;
	const Affine *y = &frame->y;
	double		  reach_x = (fabs(x->per_x) + fabs(x->per_y)) / 2 + x->margin;
	double		  reach_y = (fabs(y->per_x) + fabs(y->per_y)) / 2 + y->margin;
	double		  magnitude = fabs(x->at_center) + fabs(y->at_center) + reach_x + reach_y;
	double		  rounding = ROUNDING_MARGIN * magnitude;
	double		  scale = RASTER_SIDE / (x->per_x * y->per_y - x->per_y * y->per_x);
	Box			  bounds = {x->at_center - reach_x - rounding, y->at_center - reach_y - rounding,
							x->at_center + reach_x + rounding, y->at_center + reach_y + rounding};
	Canvas		  canvas = {raster,
							x->at_center,
							y->at_center,
							magnitude,
							inverse_affine(frame, y->per_y * scale, -x->per_y * scale),
							inverse_affine(frame, -y->per_x * scale, x->per_x * scale)};

	if (isnormal(scale) && isfinite(magnitude))
		outline_visit(outline, &bounds, mark_edge, &canvas);
	else
		raster_fill(raster, CELL_BORDER);
}

static bool
test_pixel(const CellFrame *frame, int column, int row, PointTest test, void *region)
{
	double right = (column + 0.5) / RASTER_SIDE - 0.5;
	double up = (row + 0.5) / RASTER_SIDE - 0.5;

	host_check_cancel();
	return test(region, affine_at(&frame->x, right, up), affine_at(&frame->y, right, up));
}

void
raster_draw(Raster *raster, const CellFrame *frame, const Outline *outline, PointTest test,
			void *region)
{
	uint64_t covered_below = 0;
	uint64_t clear_below = 0;

	raster_fill(raster, CELL_OUTSIDE);
	mark_border(raster, frame, outline);
	if (!outline_has_area(outline))
		return;

	/* A run of clear pixels is on the same side as any clear pixel just below it. */
	for (int row = 0; row < RASTER_SIDE; row++)
	{
		uint64_t covered = 0;

		for (uint64_t rest = ~raster->border[row]; rest != 0;)
		{
			/* Adding the lowest bit carries through the first run, and clears it. */
			uint64_t run = rest & ~(rest + (rest & -rest));

			if ((run & clear_below) != 0
					? (run & covered_below) != 0
					: test_pixel(frame, __builtin_ctzll(run), row, test, region))
				covered |= run;
			rest ^= run;
		}
		raster->covered[row] = covered_below = covered;
		clear_below = ~raster->border[row];
	}
}

void
raster_fill(Raster *raster, CellRelation relation)
{
	memset(raster->border, relation == CELL_BORDER ? 0xFF : 0, sizeof(raster->border));
	memset(raster->covered, relation == CELL_COVERED ? 0xFF : 0, sizeof(raster->covered));
}

#ifdef __x86_64__
/* Eight at a time, from the halves of rows. Returns how many it has done. */
__attribute__((target("avx2"))) static size_t
classify_avx2(const Raster *raster, const uint32_t *pixels, size_t count, uint8_t *relations)
{
	const __m256i one = _mm256_set1_epi32(1);
	size_t		  done = 0;

	for (; done + 8 <= count; done += 8)
	{
		__m256i pixel = _mm256_loadu_si256((const __m256i *) (pixels + done));
		__m256i row = _mm256_and_si256(_mm256_srli_epi32(pixel, ROW_SHIFT),
									   _mm256_set1_epi32(RASTER_SIDE - 1));
		__m256i half = _mm256_add_epi32(_mm256_add_epi32(row, row), _mm256_srli_epi32(pixel, 31));
		__m256i bit =
			_mm256_and_si256(_mm256_srli_epi32(pixel, COLUMN_SHIFT), _mm256_set1_epi32(31));
		__m256i border = _mm256_and_si256(
			_mm256_srlv_epi32(_mm256_i32gather_epi32((const int *) raster->border, half, 4), bit),
			one);
		__m256i covered = _mm256_and_si256(
			_mm256_srlv_epi32(_mm256_i32gather_epi32((const int *) raster->covered, half, 4), bit),
			one);
		__m256i relation = _mm256_add_epi32(border, _mm256_add_epi32(covered, covered));
		__m128i words = _mm_packs_epi32(_mm256_castsi256_si128(relation),
										_mm256_extracti128_si256(relation, 1));

		_mm_storel_epi64((__m128i *) (relations + done), _mm_packs_epi16(words, words));
	}
	return done;
}
#endif

void
raster_classify(const Raster *raster, const uint32_t *pixels, size_t count, uint8_t *relations)
{
	size_t done = 0;

#ifdef __x86_64__
	if (search_chosen_path() != SEARCH_PORTABLE && __builtin_cpu_supports("avx2"))
		done = classify_avx2(raster, pixels, count, relations);
#endif
	for (size_t i = done; i < count; i++)
	{
		uint32_t column = pixels[i] >> COLUMN_SHIFT;
		uint32_t row = (pixels[i] >> ROW_SHIFT) % RASTER_SIDE;

		relations[i] = (uint8_t) ((raster->border[row] >> column & 1) * CELL_BORDER +
								  (raster->covered[row] >> column & 1) * CELL_COVERED);
	}
}

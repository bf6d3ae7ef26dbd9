/* The setting that forces a search path, for tests and benchmarks. */
#include "postgres.h"

#include "utils/guc.h"

#include "api/sketch/datum.h"
#include "core/sketch/search.h"

static const struct config_enum_entry simd_options[] = {
	{"auto", SEARCH_AUTO, false},
	{"portable", SEARCH_PORTABLE, false},
	{"avx2", SEARCH_AVX2, false},
	{"avx512", SEARCH_AVX512, false},
	{NULL, 0, false},
};

static int simd = SEARCH_AUTO;

static bool
check_simd(int *path, void **extra, GucSource source)
{
	if (search_path_available(*path))
		return true;
	GUC_check_errdetail("This processor lacks those instructions.");
	return false;
}

static void
assign_simd(int path, void *extra)
{
	search_use_path(path);
}

void
sketch_define_settings(void)
{
	DefineCustomEnumVariable("sqm.simd", "Selects the vector instructions that build sketches.",
							 "Every choice gives the same sketches.", &simd, SEARCH_AUTO,
							 simd_options, PGC_USERSET, 0, check_simd, assign_simd, NULL);
}

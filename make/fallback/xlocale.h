/* For a PostgreSQL that was configured before glibc 2.26 dropped this header, as conda-forge's is. */
#include <locale.h>

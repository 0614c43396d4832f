// What adtool reads for <omp.h> where Clang has none of its own. It cannot read GCC's.
#pragma once

extern "C" {
int omp_get_max_threads();
int omp_get_num_procs();
int omp_get_num_threads();
int omp_get_thread_num();
double omp_get_wtime();
int omp_in_parallel();
void omp_set_dynamic(int is_dynamic);
void omp_set_num_threads(int count);
}

/* What PERFLOOM_REPORT prints: the regions of this process, summed over its threads. */
#pragma once

void pl_print_report(int fd);

/* The names of functions of no module, which stand for something else in a stack. */
#pragma once

#define PL_CUT_FUNCTION "[cut]"		      /* the outer frames of a stack that was not whole */
#define PL_KERNEL_FUNCTION "[kernel]"	      /* all that runs in kernel mode */
#define PL_UNSAMPLED_FUNCTION "[not sampled]" /* what no sample stands for; its count is 0 */
#define PL_NO_STACK_FUNCTION "[no stack]"     /* the callers of GPU work that has no stack */
#define PL_UNPAIRED_FUNCTION "[unpaired]"     /* Python's frames outside it are of a later time. */
#define PL_UNKNOWN_FUNCTION "[unknown]"	      /* code that could not be found */

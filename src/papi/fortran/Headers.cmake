# A script that writes the constants of papi.h for Fortran:
#
#   cmake -DCOMPILER=cc -DSYSROOT= -DHEADER=papi.h -DOUTPUT=FOLDER -P Headers.cmake
#
# A cross compiler's programs cannot run here, so the values are read from its assembly.

set(compile ${COMPILER})
if(SYSROOT)
	list(APPEND compile --sysroot=${SYSROOT})
endif()

# Macros without parameters, and enumerators. Functions and types have lower-case letters.
execute_process(COMMAND ${compile} -E -dD -P ${HEADER}
	OUTPUT_VARIABLE text COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "[ \t]PAPIF?_[A-Z0-9_]+[ ,\n]" names "${text}")
list(TRANSFORM names REPLACE "[ \t,\n]" "")
list(REMOVE_DUPLICATES names)

set(probe "#include \"${HEADER}\"\nvoid probe(void)\n{\n")
foreach(name ${names})
	string(APPEND probe "__asm__(\".ascii \\\"->${name} %0\\\"\" : : \"i\"((int)(${name})));\n")
endforeach()
file(WRITE fortran_probe.c "${probe}}\n")
execute_process(COMMAND ${compile} -S -o - fortran_probe.c
	OUTPUT_VARIABLE assembly COMMAND_ERROR_IS_FATAL ANY)

# Each line is valid in both fixed and free form, so none may pass column 72.
set(fpapi "! PAPI's constants, generated from papi.h.\n")
set(f77papi "${fpapi}")
set(f90papi "${fpapi}")
foreach(name ${names})
	if(NOT assembly MATCHES "->${name} [$#]?(-?[0-9]+)")
		message(FATAL_ERROR "The compiler gave no value for ${name}")
	endif()
	# Fortran would read the least INTEGER as the negation of a number that is too big.
	string(REPLACE -2147483648 "(-2147483647-1)" value ${CMAKE_MATCH_1})
	string(APPEND fpapi "#define ${name} ${value}\n")
	string(APPEND f77papi "      INTEGER ${name}\n      PARAMETER (${name}=${value})\n")
	string(APPEND f90papi "      INTEGER,PARAMETER::${name}=${value}\n")
endforeach()

foreach(file fpapi f77papi f90papi)
	file(WRITE ${OUTPUT}/${file}.h "${${file}}")
endforeach()

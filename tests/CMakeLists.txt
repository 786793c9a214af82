option(PERFLOOM_WIDE_TESTS "Beside the light tests, build those of tests/wide.tsv and the benchmarks" ON)

if(NOT PERFLOOM_WIDE_TESTS)
	# The light suite is the same whatever else is installed.
	set(PERFLOOM_PEERS "")
	set(OpenCL_FOUND OFF)
	set_property(DIRECTORY ../bench PROPERTY EXCLUDE_FROM_ALL ON)
	if(NOT PERFLOOM_EXAMPLES)
		set_property(DIRECTORY ../examples PROPERTY EXCLUDE_FROM_ALL ON)
	endif()
endif()

add_subdirectory(lib)

if(NOT PERFLOOM_COMMAND)
	return()
endif()

add_subdirectory(programs)
if(PERFLOOM_WIDE_TESTS)
	add_subdirectory(cuda)
	add_subdirectory(hip)
else()
	foreach(target mpi_ranks nvtx_user straggler)
		if(TARGET ${target})
			set_property(TARGET ${target} PROPERTY EXCLUDE_FROM_ALL ON)
		endif()
	endforeach()
endif()

if(CMAKE_CROSSCOMPILING)
	return()
endif()

add_subdirectory(fuzz)
add_subdirectory(python)
find_package(Python3 REQUIRED COMPONENTS Interpreter)

# The label "plain" says that a run with sanitizers would add nothing. These modules make builds of
# their own, or read files and run nothing new.
set(plain_modules abi exact_launch exact_models html_drawing html_firefox html_selection manual package python_package python_programs python_versions torch_watch)
# These start first, so that no core idles at the end.
set(long_modules checkpoints counts python_programs python_versions record shares unnoticed unwind)

function(add_e2e_test test module suite)
	if(suite STREQUAL wide AND NOT PERFLOOM_WIDE_TESTS)
		return()
	endif()
	add_test(NAME ${test} COMMAND Python3::Interpreter -B ../tools/run-e2e.py ${module} ${suite}
		WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
	set_tests_properties(${test} PROPERTIES LABELS "e2e;${suite}" SKIP_RETURN_CODE 77 TIMEOUT 600)
	set_property(TEST ${test} PROPERTY ENVIRONMENT PERFLOOM_BUILD=${PROJECT_BINARY_DIR}
		PERFLOOM_LIBDIR=${CMAKE_INSTALL_LIBDIR} PERFLOOM_PEERS=${PERFLOOM_PEERS})
	if(module IN_LIST plain_modules)
		set_property(TEST ${test} APPEND PROPERTY LABELS plain)
	endif()
	# A browser keeps two cores busy, and would disturb a test that measures beside it.
	if(module MATCHES "^html_")
		set_property(TEST ${test} PROPERTY PROCESSORS 2)
	endif()
	if(module IN_LIST long_modules)
		set_property(TEST ${test} PROPERTY COST 100)
	endif()
endfunction()

# test_NAME.py becomes e2e.NAME. If only a part of it is wide, that part becomes e2e.NAME.wide.
file(READ wide.tsv wide_table)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS wide.tsv)
file(GLOB modules CONFIGURE_DEPENDS e2e/test_*.py)
list(TRANSFORM modules REPLACE "^.*/test_(.*)\\.py$" "\\1")
foreach(module ${modules})
	if(wide_table MATCHES "\ne2e\\.${module}\t")
		add_e2e_test(e2e.${module} ${module} wide)
	else()
		add_e2e_test(e2e.${module} ${module} light)
		if(wide_table MATCHES "\ne2e\\.${module}\\.")
			add_e2e_test(e2e.${module}.wide ${module} wide)
		endif()
	endif()
endforeach()

# Its 128 ranks would starve any test beside them.
if(PERFLOOM_WIDE_TESTS)
	set_property(TEST e2e.scale.wide PROPERTY RUN_SERIAL ON)
	set_property(TEST e2e.scale.wide APPEND PROPERTY LABELS plain)
endif()

# It mostly repeats, hundreds of times, the kills that its light part shows the sanitizers.
if(PERFLOOM_WIDE_TESTS)
	set_property(TEST e2e.checkpoints.wide APPEND PROPERTY LABELS plain)
endif()

function(add_papi_test name)
	add_test(NAME papi.${name} COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/papi/check.py ${ARGN})
	set_tests_properties(papi.${name} PROPERTIES
		LABELS "plain;wide" SKIP_RETURN_CODE 77 TIMEOUT 1200 RUN_SERIAL ON)
endfunction()

if(PERFLOOM_WIDE_TESTS)
	add_papi_test(suite native ${PROJECT_BINARY_DIR})
	add_papi_test(unprivileged --unprivileged native ${PROJECT_BINARY_DIR})
	if(TARGET perfloom-exact)
		add_papi_test(exact exact ${PROJECT_BINARY_DIR}
			"/(zero_(fork|attach)|overflow3_pthreads|krentel_pthreads_race|profile|papi_(tot_ins|br_ins|br_tkn|ld_ins|fp_ops|l2_dcr))$")
	endif()
endif()

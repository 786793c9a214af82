add_subdirectory(lib)

if(PERFLOOM_COMMAND)
	add_subdirectory(programs)
	add_subdirectory(cuda)
	add_subdirectory(hip)
endif()

if(PERFLOOM_COMMAND AND NOT CMAKE_CROSSCOMPILING)
	add_subdirectory(fuzz)

	find_package(Python3 REQUIRED COMPONENTS Interpreter)
	file(GLOB modules CONFIGURE_DEPENDS e2e/test_*.py)
	foreach(module ${modules})
		get_filename_component(name ${module} NAME_WE)
		string(REPLACE test_ e2e. test ${name})
		add_test(NAME ${test} COMMAND Python3::Interpreter -B -m unittest -v ${name}
			WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/e2e)
		set_tests_properties(${test} PROPERTIES LABELS e2e TIMEOUT 600)
		set_property(TEST ${test} PROPERTY ENVIRONMENT PERFLOOM_BUILD=${PROJECT_BINARY_DIR}
			PERFLOOM_LIBDIR=${CMAKE_INSTALL_LIBDIR} PERFLOOM_PEERS=${PERFLOOM_PEERS})
	endforeach()

	add_test(NAME papi.suite COMMAND Python3::Interpreter -B
		${CMAKE_CURRENT_SOURCE_DIR}/papi/check.py native ${PROJECT_BINARY_DIR})
	# The label says that a run with sanitizers would add nothing.
	set_tests_properties(papi.suite PROPERTIES LABELS plain SKIP_RETURN_CODE 77 TIMEOUT 1200 RUN_SERIAL ON)

	if(TARGET perfloom-exact)
		add_test(NAME papi.exact COMMAND Python3::Interpreter -B
			${CMAKE_CURRENT_SOURCE_DIR}/papi/check.py exact ${PROJECT_BINARY_DIR}
			"/(zero_fork|overflow3_pthreads|krentel_pthreads_race|profile|papi_(tot_ins|br_ins|br_tkn|ld_ins|fp_ops))$")
		set_tests_properties(papi.exact PROPERTIES LABELS plain SKIP_RETURN_CODE 77 TIMEOUT 1200 RUN_SERIAL ON)
	endif()
	# These make builds of their own, or read files and run nothing new.
	set_property(TEST e2e.abi e2e.package e2e.manual APPEND PROPERTY LABELS plain)
endif()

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
endif()

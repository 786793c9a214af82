# One program in the shapes that the unwinder has to cope with.
set(unwind_options -O2 -g -fomit-frame-pointer)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64")
	list(APPEND unwind_options -mbranch-protection=standard)
endif()

foreach(name unwind unwind_static unwind_debug_frame)
	add_executable(${name} unwind.c)
	target_compile_options(${name} PRIVATE ${unwind_options})
	target_link_libraries(${name} PRIVATE ${CMAKE_DL_LIBS})
endforeach()
target_link_options(unwind_static PRIVATE -static)
target_compile_definitions(unwind_static PRIVATE NO_DLOPEN)
target_compile_options(unwind_debug_frame PRIVATE -fno-asynchronous-unwind-tables -fno-unwind-tables)

function(add_unwind_plugin name symbol)
	add_library(${name} MODULE unwind_plugin.c)
	target_compile_options(${name} PRIVATE ${unwind_options})
	target_compile_definitions(${name} PRIVATE SYMBOL="${symbol}")
	set_target_properties(${name} PROPERTIES
		PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
endfunction()

add_unwind_plugin(unwind_cxx _ZN6shapes4drawEPFvvE)
add_unwind_plugin(unwind_rust _ZN6shapes5paint17h0123456789abcdefE)

foreach(name hard_stacks hard_stacks_framed)
	add_executable(${name} hard_stacks.c)
	target_compile_options(${name} PRIVATE ${unwind_options})
endforeach()
target_compile_options(hard_stacks_framed PRIVATE -fno-omit-frame-pointer)

add_executable(hidden_code hidden_code.c)
target_compile_options(hidden_code PRIVATE ${unwind_options})
target_link_libraries(hidden_code PRIVATE ${CMAKE_DL_LIBS})
add_library(hidden_code_plugin MODULE hidden_code_plugin.c)
target_compile_options(hidden_code_plugin PRIVATE ${unwind_options})
set_target_properties(hidden_code_plugin PROPERTIES
	PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})

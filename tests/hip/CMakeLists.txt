# A folder of their own keeps the stand-in from programs that are meant to get the real runtime.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/programs/hip)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${CMAKE_RUNTIME_OUTPUT_DIRECTORY})
include_directories(${PROJECT_SOURCE_DIR}/src)

add_library(amdhip64 SHARED stand_in.c stand_in_copies.c)
target_link_libraries(amdhip64 PRIVATE Threads::Threads)
target_link_options(amdhip64 PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/stand_in.map)
set_target_properties(amdhip64 PROPERTIES SOVERSION 5)

add_executable(hip_scenes scenes.c)
add_library(hip_plugin MODULE scenes.c)
add_executable(hip_copies copies.c)
add_executable(hip_modules modules.c)
foreach(target hip_scenes hip_plugin hip_copies hip_modules)
	target_link_libraries(${target} PRIVATE amdhip64 roctx64 perfloom Threads::Threads)
endforeach()

add_executable(hip_loader loader.c)
add_executable(hip_by_name by_name.c)
add_library(hip_other_tool MODULE other_tool.c)
foreach(target amdhip64 hip_loader hip_by_name hip_other_tool)
	target_link_libraries(${target} PRIVATE ${CMAKE_DL_LIBS})
endforeach()

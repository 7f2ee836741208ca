cmake_minimum_required(VERSION 3.16)
project(ppv_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/LoopClosure.msg
  msg/PlaceMatch.msg
  msg/Rival.msg
  srv/LabelPlace.srv
  srv/LoadMap.srv
  srv/SaveMap.srv
  DEPENDENCIES geometry_msgs sensor_msgs std_msgs
)

# The generated messages already claim this Python package, so ament_python_install_package
# cannot be called for it again. This must come after them, for our __init__.py to replace theirs.
install(DIRECTORY ppv_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE
  PATTERN "*.pyc" EXCLUDE
  PATTERN "*.nb[ci]" EXCLUDE
)
install(PROGRAMS scripts/executables/localiser scripts/executables/mapper scripts/executables/ppv
  DESTINATION lib/${PROJECT_NAME}
)
install(PROGRAMS scripts/executables/ppv DESTINATION bin)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME})

ament_export_dependencies(rosidl_default_runtime)
ament_package()

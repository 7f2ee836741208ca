<?xml version="1.0"?>
<!-- Play a bag to the localiser, and print its answers. -->
<launch>
  <arg name="bag" description="The bag to play"/>
  <arg name="map" description="The map file to load"/>
  <arg name="image" description="The bag's image topic"/>
  <arg name="speed" default="1" description="Times real time"/>
  <arg name="namespace" default="" description="The node's namespace"/>
  <arg name="params_file" default="$(find-pkg-share ppv_ros)/config/localiser.yaml" description="The node's parameters"/>
  <arg name="log_level" default="info" description="debug, info, warn or error"/>

  <include file="$(find-pkg-share ppv_ros)/launch/localiser.launch.xml">
    <arg name="map" value="$(var map)"/>
    <arg name="use_sim_time" value="true"/>
  </include>
  <executable output="screen"
              cmd="$(exec-in-pkg ppv ppv_ros) play $(var bag) --topic $(var image) --speed $(var speed) --answers $(var namespace)/place --wait 120"/>
</launch>

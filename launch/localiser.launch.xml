<?xml version="1.0"?>
<!-- Say where a camera is in a saved map. -->
<launch>
  <arg name="map" description="The map file to load"/>
  <arg name="image" default="image" description="The camera's topic, raw or compressed"/>
  <arg name="namespace" default="" description="The node's namespace"/>
  <arg name="params_file" default="$(find-pkg-share ppv_ros)/config/localiser.yaml" description="The node's parameters"/>
  <arg name="log_level" default="info" description="debug, info, warn or error"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="autostart" default="true" description="Configure and activate at start-up"/>
  <arg name="use_respawn" default="false" description="Start the node again if it ends"/>

  <node pkg="ppv_ros" exec="localiser" name="localiser" namespace="$(var namespace)" output="screen"
        ros_args="--log-level $(var log_level)" respawn="$(var use_respawn)" respawn_delay="2.0">
    <param from="$(var params_file)"/>
    <param name="map" value="$(var map)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="autostart" value="$(var autostart)"/>
    <remap from="image" to="$(var image)"/>
  </node>
</launch>

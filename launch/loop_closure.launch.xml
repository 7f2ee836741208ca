<?xml version="1.0"?>
<!-- Map live topics, and publish loop closures. -->
<launch>
  <arg name="map" default="" description="The map file to write, or to continue if it exists"/>
  <arg name="extend" default="" description="A map to start from"/>
  <arg name="image" default="image" description="The camera's topic, raw or compressed"/>
  <arg name="odom" default="odom" description="The robot's odometry or pose topic, if any"/>
  <arg name="namespace" default="" description="The node's namespace"/>
  <arg name="params_file" default="$(find-pkg-share ppv_ros)/config/mapper.yaml" description="The node's parameters"/>
  <arg name="log_level" default="info" description="debug, info, warn or error"/>
  <arg name="use_sim_time" default="false" description="Take the time from /clock"/>
  <arg name="autostart" default="true" description="Configure and activate at start-up"/>
  <arg name="use_respawn" default="false" description="Start the node again if it ends"/>

  <!-- Time to save a large map after Ctrl-C, before launch resorts to SIGKILL. -->
  <let name="sigkill_timeout" value="60"/>

  <node pkg="ppv_ros" exec="mapper" name="mapper" namespace="$(var namespace)" output="screen"
        ros_args="--log-level $(var log_level)" respawn="$(var use_respawn)" respawn_delay="2.0">
    <param from="$(var params_file)"/>
    <param name="map" value="$(var map)" type="str"/>
    <param name="extend" value="$(var extend)" type="str"/>
    <param name="use_sim_time" value="$(var use_sim_time)"/>
    <param name="autostart" value="$(var autostart)"/>
    <remap from="image" to="$(var image)"/>
    <remap from="odom" to="$(var odom)"/>
  </node>
</launch>

<?xml version="1.0"?>
<!-- Map a bag, save the map and exit. -->
<launch>
  <arg name="bag" description="The bag to map"/>
  <arg name="map" description="The map file to write"/>
  <arg name="topic" default="" description="The bag's image topic, if it has several"/>
  <arg name="poses" default="" description="The bag's pose topic, or a TUM or KITTI file"/>
  <arg name="extend" default="" description="A map to start from"/>
  <arg name="namespace" default="" description="The node's namespace"/>
  <arg name="params_file" default="$(find-pkg-share ppv_ros)/config/mapper.yaml" description="The node's parameters"/>
  <arg name="log_level" default="info" description="debug, info, warn or error"/>

  <node pkg="ppv_ros" exec="mapper" name="mapper" namespace="$(var namespace)" output="screen"
        ros_args="--log-level $(var log_level)">
    <param from="$(var params_file)"/>
    <param name="map" value="$(var map)" type="str"/>
    <param name="bag" value="$(var bag)" type="str"/>
    <param name="topic" value="$(var topic)" type="str"/>
    <param name="poses" value="$(var poses)" type="str"/>
    <param name="extend" value="$(var extend)" type="str"/>
  </node>
</launch>

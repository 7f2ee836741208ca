<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's default shared memory is smaller than one image, so most best-effort images are lost
  and reliable ones come late. The sender owns that memory: start the camera's driver with
  FASTRTPS_DEFAULT_PROFILES_FILE set to this file. The network transports stay as they are.
-->
<dds xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <profiles>
    <transport_descriptors>
      <transport_descriptor>
        <transport_id>large_shared_memory</transport_id>
        <type>SHM</type>
        <segment_size>33554432</segment_size>
      </transport_descriptor>
    </transport_descriptors>
    <participant profile_name="large_images" is_default_profile="true">
      <rtps>
        <userTransports>
          <transport_id>large_shared_memory</transport_id>
        </userTransports>
        <useBuiltinTransports>true</useBuiltinTransports>
      </rtps>
    </participant>
  </profiles>
</dds>

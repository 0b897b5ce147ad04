<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS: peers send to this process by UDP, not by shared memory. transport.py says why. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <participant profile_name="so101_governor" is_default_profile="true">
    <rtps>
      <defaultUnicastLocatorList>
        <locator><udpv4/></locator>
      </defaultUnicastLocatorList>
      <!-- Room for what arrives while the node is paused, a press of the stop button included. -->
      <listenSocketBufferSize>4194304</listenSocketBufferSize>
    </rtps>
  </participant>
</profiles>

<?xml version="1.0" encoding="utf-8"?>
<!-- The bench camera's features, under their SFNC names. The addresses are those in camera.h. -->
<RegisterDescription xmlns="http://www.genicam.org/GenApi/Version_1_1"
    ModelName="BenchCamera" VendorName="tunnelrig" StandardNameSpace="None" ToolTip="A bench camera"
    SchemaMajorVersion="1" SchemaMinorVersion="1" SchemaSubMinorVersion="0"
    MajorVersion="1" MinorVersion="0" SubMinorVersion="0"
    ProductGuid="7B1F0C52-3A64-4E0B-9D27-5C8E41A6F301" VersionGuid="7B1F0C52-3A64-4E0B-9D27-5C8E41A6F302">
  <Category Name="Root" NameSpace="Standard">
    <pFeature>Width</pFeature><pFeature>OffsetX</pFeature>
    <pFeature>Height</pFeature><pFeature>OffsetY</pFeature>
    <pFeature>PixelFormat</pFeature><pFeature>PayloadSize</pFeature>
    <pFeature>TLParamsLocked</pFeature><pFeature>AcquisitionMode</pFeature>
    <pFeature>AcquisitionStart</pFeature><pFeature>AcquisitionStop</pFeature>
    <pFeature>ResultingFrameRate</pFeature><pFeature>TriggerSelector</pFeature>
    <pFeature>TriggerMode</pFeature><pFeature>TriggerSource</pFeature>
    <pFeature>TriggerActivation</pFeature><pFeature>ExposureTime</pFeature>
    <pFeature>ExposureTimeAbs</pFeature><pFeature>Gain</pFeature>
    <pFeature>LineSelector</pFeature><pFeature>LineMode</pFeature>
    <pFeature>LineSource</pFeature><pFeature>CounterSelector</pFeature>
    <pFeature>CounterEventSource</pFeature><pFeature>CounterValue</pFeature>
    <pFeature>ChunkModeActive</pFeature><pFeature>ChunkSelector</pFeature>
    <pFeature>ChunkEnable</pFeature><pFeature>ChunkCounterValue</pFeature>
    <pFeature>TimestampLatch</pFeature><pFeature>TimestampLatchValue</pFeature>
    <pFeature>GevTimestampControlLatch</pFeature><pFeature>GevTimestampValue</pFeature>
    <pFeature>GevTimestampTickFrequency</pFeature>
  </Category>
  <Port Name="Device" NameSpace="Standard"/>

  <!-- What this camera can do -->
  <IntReg Name="SensorWidth"><Address>0x0</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="SensorHeight"><Address>0x8</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="SizeStep"><Address>0x10</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="CounterMax"><Address>0x18</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="HasLatch"><Address>0x20</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="OldNames"><Address>0x28</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="TickHz"><Address>0x30</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <FloatReg Name="MaxRateHz"><Address>0x38</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Endianess>LittleEndian</Endianess></FloatReg>
  <IntReg Name="MaxRateBits"><Address>0x38</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntSwissKnife Name="HasCounter">
    <pVariable Name="MAX">CounterMax</pVariable>
    <Formula>MAX &gt; 0</Formula>
  </IntSwissKnife>
  <IntSwissKnife Name="HasMaxRate">
    <pVariable Name="BITS">MaxRateBits</pVariable>
    <Formula>BITS &lt;&gt; 0</Formula>
  </IntSwissKnife>
  <IntSwissKnife Name="NewNames">
    <pVariable Name="OLD">OldNames</pVariable>
    <Formula>OLD = 0</Formula>
  </IntSwissKnife>
  <IntSwissKnife Name="HasNewLatch">
    <pVariable Name="LATCH">HasLatch</pVariable><pVariable Name="NEW">NewNames</pVariable>
    <Formula>LATCH * NEW</Formula>
  </IntSwissKnife>
  <IntSwissKnife Name="HasOldLatch">
    <pVariable Name="LATCH">HasLatch</pVariable><pVariable Name="OLD">OldNames</pVariable>
    <Formula>LATCH * OLD</Formula>
  </IntSwissKnife>
  <IntSwissKnife Name="CountsTicks">
    <pVariable Name="HZ">TickHz</pVariable>
    <Formula>HZ &lt;&gt; 1000000000</Formula>
  </IntSwissKnife>

  <!-- Image format. These registers are cached, as on real cameras. -->
  <Integer Name="Width" NameSpace="Standard">
    <pIsLocked>TLParamsLocked</pIsLocked>
    <pValue>WidthReg</pValue>
    <pMin>SizeStep</pMin><pMax>WidthRoom</pMax><pInc>SizeStep</pInc>
  </Integer>
  <IntReg Name="WidthReg"><Address>0x100</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntSwissKnife Name="WidthRoom">
    <pVariable Name="SENSOR">SensorWidth</pVariable><pVariable Name="OFFSET">OffsetXReg</pVariable>
    <Formula>SENSOR - OFFSET</Formula>
  </IntSwissKnife>
  <Integer Name="OffsetX" NameSpace="Standard">
    <pIsLocked>TLParamsLocked</pIsLocked>
    <pValue>OffsetXReg</pValue>
    <Min>0</Min><pMax>OffsetXRoom</pMax><pInc>SizeStep</pInc>
  </Integer>
  <IntReg Name="OffsetXReg"><Address>0x110</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntSwissKnife Name="OffsetXRoom">
    <pVariable Name="SENSOR">SensorWidth</pVariable><pVariable Name="SIZE">WidthReg</pVariable>
    <Formula>SENSOR - SIZE</Formula>
  </IntSwissKnife>
  <Integer Name="Height" NameSpace="Standard">
    <pIsLocked>TLParamsLocked</pIsLocked>
    <pValue>HeightReg</pValue>
    <pMin>SizeStep</pMin><pMax>HeightRoom</pMax><pInc>SizeStep</pInc>
  </Integer>
  <IntReg Name="HeightReg"><Address>0x108</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntSwissKnife Name="HeightRoom">
    <pVariable Name="SENSOR">SensorHeight</pVariable><pVariable Name="OFFSET">OffsetYReg</pVariable>
    <Formula>SENSOR - OFFSET</Formula>
  </IntSwissKnife>
  <Integer Name="OffsetY" NameSpace="Standard">
    <pIsLocked>TLParamsLocked</pIsLocked>
    <pValue>OffsetYReg</pValue>
    <Min>0</Min><pMax>OffsetYRoom</pMax><pInc>SizeStep</pInc>
  </Integer>
  <IntReg Name="OffsetYReg"><Address>0x118</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntSwissKnife Name="OffsetYRoom">
    <pVariable Name="SENSOR">SensorHeight</pVariable><pVariable Name="SIZE">HeightReg</pVariable>
    <Formula>SENSOR - SIZE</Formula>
  </IntSwissKnife>
  <Enumeration Name="PixelFormat" NameSpace="Standard">
    <pIsLocked>TLParamsLocked</pIsLocked>
    <EnumEntry Name="Mono8"><Value>0x01080001</Value></EnumEntry>
    <EnumEntry Name="Mono12p"><Value>0x010C0047</Value></EnumEntry>
    <pValue>PixelFormatReg</pValue>
  </Enumeration>
  <IntReg Name="PixelFormatReg"><Address>0x120</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>WriteThrough</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Integer Name="PayloadSize" NameSpace="Standard">
    <pValue>PayloadSizeReg</pValue>
  </Integer>
  <IntReg Name="PayloadSizeReg"><Address>0x1c0</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Integer Name="TLParamsLocked" NameSpace="Standard">
    <pValue>TLParamsLockedReg</pValue>
  </Integer>
  <IntReg Name="TLParamsLockedReg"><Address>0x198</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>

  <!-- Acquisition -->
  <Enumeration Name="AcquisitionMode" NameSpace="Standard">
    <EnumEntry Name="Continuous"><Value>0</Value></EnumEntry>
    <Value>0</Value>
  </Enumeration>
  <Command Name="AcquisitionStart" NameSpace="Standard">
    <pValue>AcquiringReg</pValue><CommandValue>1</CommandValue>
  </Command>
  <Command Name="AcquisitionStop" NameSpace="Standard">
    <pValue>AcquiringReg</pValue><CommandValue>0</CommandValue>
  </Command>
  <IntReg Name="AcquiringReg"><Address>0x1a0</Address><Length>8</Length><AccessMode>WO</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Float Name="ResultingFrameRate" NameSpace="Standard">
    <pIsImplemented>HasMaxRate</pIsImplemented>
    <pValue>MaxRateHz</pValue>
  </Float>
  <Enumeration Name="TriggerSelector" NameSpace="Standard">
    <EnumEntry Name="FrameStart"><Value>0</Value></EnumEntry>
    <Value>0</Value>
  </Enumeration>
  <Enumeration Name="TriggerMode" NameSpace="Standard">
    <EnumEntry Name="Off"><Value>0</Value></EnumEntry>
    <EnumEntry Name="On"><Value>1</Value></EnumEntry>
    <pValue>TriggerModeReg</pValue>
  </Enumeration>
  <IntReg Name="TriggerModeReg"><Address>0x128</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Enumeration Name="TriggerSource" NameSpace="Standard">
    <EnumEntry Name="Software"><Value>0</Value></EnumEntry>
    <EnumEntry Name="Line0"><Value>1</Value></EnumEntry>
    <EnumEntry Name="Line1"><Value>2</Value></EnumEntry>
    <EnumEntry Name="Line2"><Value>3</Value></EnumEntry>
    <pValue>TriggerSourceReg</pValue>
  </Enumeration>
  <IntReg Name="TriggerSourceReg"><Address>0x130</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Enumeration Name="TriggerActivation" NameSpace="Standard">
    <EnumEntry Name="RisingEdge"><Value>0</Value></EnumEntry>
    <EnumEntry Name="FallingEdge"><Value>1</Value></EnumEntry>
    <pValue>TriggerActivationReg</pValue>
  </Enumeration>
  <IntReg Name="TriggerActivationReg"><Address>0x138</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Float Name="ExposureTime" NameSpace="Standard">
    <pIsImplemented>NewNames</pIsImplemented>
    <pValue>ExposureTimeReg</pValue><Min>10</Min><Max>1000000</Max>
  </Float>
  <Float Name="ExposureTimeAbs" NameSpace="Standard">
    <pIsImplemented>OldNames</pIsImplemented>
    <pValue>ExposureTimeReg</pValue><Min>10</Min><Max>1000000</Max>
  </Float>
  <FloatReg Name="ExposureTimeReg"><Address>0x140</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Endianess>LittleEndian</Endianess></FloatReg>
  <Float Name="Gain" NameSpace="Standard">
    <pValue>GainReg</pValue><Min>0</Min><Max>48</Max>
  </Float>
  <FloatReg Name="GainReg"><Address>0x148</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Endianess>LittleEndian</Endianess></FloatReg>

  <!-- Lines -->
  <Enumeration Name="LineSelector" NameSpace="Standard">
    <EnumEntry Name="Line0"><Value>0</Value></EnumEntry>
    <EnumEntry Name="Line1"><Value>1</Value></EnumEntry>
    <EnumEntry Name="Line2"><Value>2</Value></EnumEntry>
    <pValue>LineIndex</pValue><pSelected>LineMode</pSelected><pSelected>LineSource</pSelected>
  </Enumeration>
  <Integer Name="LineIndex"><Value>0</Value></Integer>
  <Enumeration Name="LineMode" NameSpace="Standard">
    <EnumEntry Name="Input"><Value>0</Value></EnumEntry>
    <EnumEntry Name="Output"><Value>1</Value></EnumEntry>
    <pValue>LineModeReg</pValue>
  </Enumeration>
  <IntReg Name="LineModeReg"><Address>0x150</Address><pIndex Offset="8">LineIndex</pIndex><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Enumeration Name="LineSource" NameSpace="Standard">
    <EnumEntry Name="Off"><Value>0</Value></EnumEntry>
    <EnumEntry Name="ExposureActive"><Value>1</Value></EnumEntry>
    <EnumEntry Name="FrameTriggerWait"><Value>2</Value></EnumEntry>
    <pValue>LineSourceReg</pValue>
  </Enumeration>
  <IntReg Name="LineSourceReg"><Address>0x168</Address><pIndex Offset="8">LineIndex</pIndex><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>

  <!-- The trigger counter and its chunk -->
  <Enumeration Name="CounterSelector" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented>
    <EnumEntry Name="Counter0"><Value>0</Value></EnumEntry>
    <Value>0</Value>
  </Enumeration>
  <Enumeration Name="CounterEventSource" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented>
    <EnumEntry Name="Off"><Value>0</Value></EnumEntry>
    <EnumEntry Name="Line0"><Value>1</Value></EnumEntry>
    <EnumEntry Name="Line1"><Value>2</Value></EnumEntry>
    <EnumEntry Name="Line2"><Value>3</Value></EnumEntry>
    <pValue>CounterEventSourceReg</pValue>
  </Enumeration>
  <IntReg Name="CounterEventSourceReg"><Address>0x180</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Integer Name="CounterValue" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented>
    <pValue>CounterValueReg</pValue><Min>0</Min><pMax>CounterMax</pMax>
  </Integer>
  <IntReg Name="CounterValueReg"><Address>0x1b8</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Boolean Name="ChunkModeActive" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented><pIsLocked>TLParamsLocked</pIsLocked>
    <pValue>ChunkModeActiveReg</pValue>
  </Boolean>
  <IntReg Name="ChunkModeActiveReg"><Address>0x188</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Enumeration Name="ChunkSelector" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented>
    <EnumEntry Name="CounterValue"><Value>0</Value></EnumEntry>
    <Value>0</Value>
  </Enumeration>
  <Boolean Name="ChunkEnable" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented><pIsLocked>TLParamsLocked</pIsLocked>
    <pValue>ChunkEnableReg</pValue>
  </Boolean>
  <IntReg Name="ChunkEnableReg"><Address>0x190</Address><Length>8</Length><AccessMode>RW</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Integer Name="ChunkCounterValue" NameSpace="Standard">
    <pIsImplemented>HasCounter</pIsImplemented>
    <pValue>ChunkCounterValueReg</pValue><Min>0</Min><pMax>CounterMax</pMax>
  </Integer>
  <IntReg Name="ChunkCounterValueReg"><Address>0x0</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>CounterChunk</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Port Name="CounterChunk"><ChunkID>C0</ChunkID></Port>

  <!-- The clock -->
  <Command Name="TimestampLatch" NameSpace="Standard">
    <pIsImplemented>HasNewLatch</pIsImplemented>
    <pValue>LatchReg</pValue><CommandValue>1</CommandValue>
  </Command>
  <Integer Name="TimestampLatchValue" NameSpace="Standard">
    <pIsImplemented>HasNewLatch</pIsImplemented>
    <pValue>LatchedReg</pValue>
  </Integer>
  <Command Name="GevTimestampControlLatch" NameSpace="Standard">
    <pIsImplemented>HasOldLatch</pIsImplemented>
    <pValue>LatchReg</pValue><CommandValue>1</CommandValue>
  </Command>
  <Integer Name="GevTimestampValue" NameSpace="Standard">
    <pIsImplemented>HasOldLatch</pIsImplemented>
    <pValue>LatchedReg</pValue>
  </Integer>
  <IntReg Name="LatchReg"><Address>0x1a8</Address><Length>8</Length><AccessMode>WO</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <IntReg Name="LatchedReg"><Address>0x1b0</Address><Length>8</Length><AccessMode>RO</AccessMode>
    <pPort>Device</pPort><Cachable>NoCache</Cachable><Sign>Signed</Sign><Endianess>LittleEndian</Endianess></IntReg>
  <Integer Name="GevTimestampTickFrequency" NameSpace="Standard">
    <pIsImplemented>CountsTicks</pIsImplemented>
    <pValue>TickHz</pValue>
  </Integer>
</RegisterDescription>

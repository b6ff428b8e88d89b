<event-binding name="Written">
  <capture-specification>
    <event-capture capture-point="FILE_WRITE" component="POST" current-context="ENTRIES">
      <filter field="CENTS" operator="GT" value="0"/>
      <capture-data copybook="entry.cpy"/>
    </event-capture>
  </capture-specification>
  <event-emission>
    <adapter-properties>
      <property name="queue-name" value="STAMPED"/>
    </adapter-properties>
  </event-emission>
</event-binding>

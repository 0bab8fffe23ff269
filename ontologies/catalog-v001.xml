<?xml version="1.0" encoding="UTF-8"?>
<catalog prefer="public" xmlns="urn:oasis:names:tc:entity:xmlns:xml:catalog">
  <uri name="urn:pointbench:core" uri="core.ttl"/>
  <uri name="urn:pointbench:street" uri="street.ttl"/>
  <uri name="urn:pointbench:oakland" uri="oakland.ttl"/>
  <uri name="urn:pointbench:semantic3d" uri="semantic3d.ttl"/>
  <uri name="urn:pointbench:indoor" uri="indoor.ttl"/>
  <uri name="urn:pointbench:aerial" uri="aerial.ttl"/>
</catalog>

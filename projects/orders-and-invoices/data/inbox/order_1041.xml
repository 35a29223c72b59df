<?xml version="1.0" encoding="windows-1252"?>
<order number="1041" customer="F/7596">
  <date>03/07/2026</date>
  <delivery due="08/07/2026">
    <recipient>
      <name>Optique du Nord</name>
      <city>Château-Thierry</city>
      <postcode>02400</postcode>
    </recipient>
  </delivery>
  <line sku="SKU-6903">
    <label>Étui à lunettes</label>
    <quantity>12</quantity>
    <price>9.55</price>
  </line>
  <line sku="SKU-1188">
    <label>Chiffon « doux »</label>
    <quantity>20</quantity>
    <price>1.95</price>
  </line>
</order>

<?xml version="1.0" encoding="windows-1252"?>
<order number="1042" customer="F/7633">
  <date>11/07/2026</date>
  <delivery due="15/07/2026">
    <recipient>
      <name>Müller &amp; Söhne</name>
      <city>Köln</city>
      <postcode>50667</postcode>
    </recipient>
  </delivery>
  <line sku="SKU-2040">
    <label>Lupe, 5 × 80 mm</label>
    <quantity>3</quantity>
    <price>24.00</price>
  </line>
</order>

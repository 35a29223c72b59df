<?xml version="1.0" encoding="windows-1252"?>
<order number="1043" customer="F/7596">
  <date>27/07/2026</date>
  <delivery due="01/08/2026">
    <recipient>
      <name>Optique du Nord</name>
      <city>Soissons</city>
      <postcode>02200</postcode>
    </recipient>
  </delivery>
  <line sku="SKU-6903">
    <label>Étui à lunettes</label>
    <quantity>5</quantity>
    <price>9.55</price>
  </line>
  <line sku="SKU-7712">
    <label>Cordon, 2 € de remise</label>
    <quantity>10</quantity>
    <price>2.40</price>
  </line>
  <line sku="SKU-2040">
    <label>Lupe, 5 × 80 mm</label>
    <quantity>1</quantity>
    <price>24.00</price>
  </line>
</order>

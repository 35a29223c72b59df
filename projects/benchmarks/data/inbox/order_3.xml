<?xml version="1.0" encoding="UTF-8"?>
<order order_id="3" customer_ref="C/1"><ordered_on>2026-03-02</ordered_on><status>cancelled</status><ship_to><city>Lyon</city><postcode>69002</postcode></ship_to><line line_no="1"><sku>SKU-1</sku><description>Case</description><quantity>1</quantity><price>9.55</price></line></order>

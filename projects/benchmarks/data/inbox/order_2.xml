<?xml version="1.0" encoding="UTF-8"?>
<order order_id="2" customer_ref="C/2"><ordered_on>2026-02-20</ordered_on><status>open</status><ship_to><city>東京</city><postcode>10001</postcode></ship_to><line line_no="1"><sku>SKU-2</sku><description>Cloth</description><quantity>4</quantity><price>1.95</price></line><payment payment_no="1"><method>cheque</method><amount>7.80</amount></payment></order>

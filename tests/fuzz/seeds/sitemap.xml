<?xml version="1.0"?><urlset><url><loc> http://a.test/?a&amp;b </loc><lastmod>2024</lastmod><i:image><i:loc>x</i:loc></i:image></url>
<sitemap><loc><![CDATA[/s.xml]]></loc></sitemap></urlset>

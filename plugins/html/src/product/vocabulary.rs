//! The words that shops use, in the languages of the largest markets.

use crate::phrases::Phrases;

/// On a control that puts goods in a cart.
pub static ADD_TO_CART: Phrases = Phrases::new(
    "add to cart|add to basket|add to bag|add to trolley|add to shopping|add to my cart|\
     add to my bag|add to my basket|add to order|buy it now|place bid|pre-order|preorder|\
     in den warenkorb|zum warenkorb hinzufügen|in den einkaufswagen|in die einkaufstasche|\
     ajouter au panier|j'achète|añadir al carrito|añadir a la cesta|añadir a la bolsa|\
     agregar al carrito|agregar al carro|agregar a la bolsa|aggiungi al carrello|\
     adicionar ao carrinho|adicionar à sacola|adicionar ao cesto|in winkelwagen|in winkelmand|\
     in winkelmandje|in mijn winkelmand|aan winkelwagen|do koszyka|do košíku|do košíka|kosárba|\
     adaugă în coș|adauga in cos|u košaricu|v košarico|u korpu|lägg i varukorg|lägg i varukorgen|\
     lägg i kundvagn|læg i kurv|tilføj til kurv|legg i handlekurv|lisää ostoskoriin|lisa ostukorvi|\
     į krepšelį|pievienot grozam|sepete ekle|в корзину|до кошика|в кошик|в количката|στο καλάθι|\
     أضف إلى السلة|أضف إلى العربة|إضافة إلى عربة|افزودن به سبد|הוסף לסל|הוספה לסל|\
     thêm vào giỏ|tambah ke keranjang|masukkan keranjang|ใส่ตะกร้า|เพิ่มไปยังรถเข็น|\
     カートに入れる|カートに追加|かごに追加|かごに入れる|加入购物车|加入購物車|放入購物車|장바구니 담기",
);

/// On a control that buys something, which may as well be a plan or a service.
pub static BUY: Phrases = Phrases::new(
    "buy|order now|kaufen|jetzt kaufen|sofort-kaufen|bestellen|acheter|commander|comprar|compra|\
     acquista|kopen|koop|kup|kupi|koupit|kúpiť|köp|køb|kjøp|osta|cumpără|megveszem|satın al|купить|\
     купити|купи|αγορά|mua ngay|beli|購入|立即购买|立即購買|直接購買|구매하기",
);

pub static OUT_OF_STOCK: Phrases = Phrases::new(
    "out of stock|out-of-stock|sold out|currently unavailable|temporarily unavailable|\
     no longer available|not in stock|currently not available|discontinued|listing has ended|\
     listing was ended|item is unavailable|product is unavailable|item is not available|\
     product is not available|ausverkauft|nicht verfügbar|nicht mehr verfügbar|nicht lieferbar|\
     nicht mehr lieferbar|nicht auf lager|nicht vorrätig|vergriffen|rupture de stock|en rupture|\
     épuisé|épuisée|indisponible|plus disponible|non disponible|agotado|agotada|sin stock|\
     sin existencias|no disponible|no está disponible|fuera de stock|esaurito|non disponibile|\
     non più disponibile|esgotado|indisponível|fora de estoque|sem stock|uitverkocht|\
     niet op voorraad|niet leverbaar|niet meer leverbaar|niet beschikbaar|niet verkrijgbaar|\
     niedostępny|brak w magazynie|wyprzedany|vyprodáno|není skladem|nedostupné|vypredané|\
     nie je skladom|nie je na sklade|predaj skončil|prodej skončil|elfogyott|nincs készleten|\
     stoc epuizat|indisponibil|rasprodano|nije dostupno|ni na zalogi|slutsåld|slut i lager|\
     ej i lager|udsolgt|ikke på lager|utsolgt|loppuunmyyty|ei varastossa|ei saatavilla|tükendi|\
     stokta yok|нет в наличии|распродано|немає в наявності|изчерпан|εξαντλήθηκε|μη διαθέσιμο|\
     غير متوفر|ناموجود|אזל|hết hàng|stok habis|สินค้าหมด|在庫切れ|在庫なし|売り切れ|完売|缺货|缺貨|\
     无货|售完|售罄|已下架|품절",
);

pub static IN_STOCK: Phrases = Phrases::new(
    "in stock|ready to ship|available now|available from|usually ships|usually dispatched|\
     auf lager|lieferbar|vorrätig|sofort verfügbar|en stock|disponible|disponibile|\
     disponibilità immediata|disponibilità: solo|em estoque|em stock|disponível|op voorraad|\
     dostępny|w magazynie|skladem|skladom|na sklade|készleten|raktáron|în stoc|in stoc|na zalihi|\
     na zalogi|i lager|på lager|varastossa|stokta|в наличии|в наявності|в наличност|διαθέσιμο|\
     متوفر|במלאי|còn hàng|在庫あり|有货|现货|現貨",
);

/// Beside a phrase about stock, these show that it is not about the product as it is now.
pub static NOT_ABOUT_STOCK: Phrases = Phrases::new(
    "if|when|once|notify|image|images|video|list|delivery|collection|pickup|store|stores|variant|\
     bild|wenn|sobald|filiale|si|magasin|livraison|imagen|tienda|immagine|se|negozio|imagem|afbeelding",
);

/// Before the shop's own code for a product.
pub static SKU_LABEL: Phrases = Phrases::new(
    "sku|item number|item no|item #|item#|item code|item id|product code|product number|product no|\
     product #|product id|article number|article no|art. no|art.no|stock code|stock number|stock no|\
     stock #|catalogue number|catalog number|catalog #|cat. no|order code|web id|web code|ad id|\
     post id|listing id|artikelnummer|artikel-nummer|artikelnr|artikel-nr|artikel nr|art.-nr|\
     art.nr|art. nr|art-nr|art nr|bestellnummer|bestell-nr|best.-nr|produktnummer|anzeigen-id|\
     anzeigennummer|code produit|code article|numéro d'article|n° d'article|numéro de l'objet|\
     référence produit|réf. produit|ugs|código de producto|código del producto|código do produto|\
     número de artículo|nº de artículo|codice prodotto|codice articolo|cod. art|numero oggetto|\
     artikelcode|productcode|productnummer|kod produktu|nr katalogowy|numer katalogowy|indeks|\
     kód produktu|kód zboží|kód tovaru|katalogové číslo|cikkszám|termékkód|cod produs|šifra|\
     šifra proizvoda|šifra artikla|varenummer|varenr|tuotenumero|tuotekoodi|tootekood|prekės kodas|\
     ürün kodu|stok kodu|артикул|арт|код товара|код товару|κωδικός προϊόντος|κωδικός|מק\"ט|\
     رمز المنتج|mã sản phẩm|รหัสสินค้า|商品番号|商品コード|品番|商品编号|商品編號|货号|貨號|상품번호|상품코드",
);

/// Before a code that may be the shop's, the maker's, or of something else.
pub static CODE_LABEL: Phrases = Phrases::new(
    "ref|réf|reference|référence|referencia|referência|riferimento|rif|code|código|cód|cod|codice|\
     kod|kód|код|art|item|id|style|style #|style no|style number|style code|part number|part no|part #",
);

pub static GTIN_LABEL: Phrases =
    Phrases::new("gtin|gtin-13|ean|ean13|ean-13|ean code|upc|isbn|isbn-13|barcode|janコード");

/// Before a price.
pub static PRICE_LABEL: Phrases = Phrases::new(
    "price|now|preis|jetzt|prix|precio|ahora|prezzo|preço|prijs|cena|cijena|ár|preț|pris|hinta|\
     fiyat|цена|ціна|τιμή|السعر|מחיר|giá|harga|ราคา|価格|价格|售价|特价|售價|特價|網路價|優惠價|판매가",
);

/// Before the price that applies without the present reduction.
pub static REGULAR_PRICE_LABEL: Phrases = Phrases::new(
    "was|rrp|msrp|list price|original price|old price|previous price|compare at|m.r.p|mrp|uvp|\
     statt|vorher|bisher|prix conseillé|ancien prix|au lieu de|antes|pvp recomendado|\
     precio recomendado|precio anterior|prezzo consigliato|prezzo di listino|anziché|adviesprijs|\
     stara cena|původní cena|pôvodná cena|ord. pris|førpris|старая цена|定価|参考価格|原价|原價|建议售价|建議售價|市價|정가",
);

/// Before a sum that is not a price.
pub static OTHER_SUM_BEFORE: Phrases = Phrases::new(
    "+|save|saving|savings|discount|shipping|delivery|postage|over|above|under|spend|payments of|\
     installments of|instalments of|subtotal|deposit|coupon|approximately|sparen|ersparnis|versand|\
     versandkosten|économisez|économie|livraison|dont|ahorra|ahorras|ahorro|envío|cuotas|\
     risparmi|risparmia|spedizione|economize|frete|x de|bespaar|verzending|dostawa|doprava|ušetříte|\
     ušteda|доставка|скидка|экономия|送料|运费|運費|每期|滿|满",
);

/// After a sum that is not a price, or is a price for a time or a measure.
pub static OTHER_SUM_AFTER: Phrases = Phrases::new(
    "off|shipping|delivery|postage|discount|cashback|million|billion|versand|rabatt|livraison|\
     de réduction|de remise|de descuento|di sconto|korting|/mo|/month|/year|/yr|/user|/week|/kg|/l|\
     /100|/oz|/count|/mois|/monat|/mes|/mese|per month|per year|per user|per week|a month|a year|\
     monthly|pro monat|mtl|par mois|al mes|al mese|per maand",
);

/// After a price to which tax is yet to be added.
pub static WITHOUT_TAX: Phrases = Phrases::new(
    "ex vat|ex. vat|exc vat|exc. vat|excl|excluding|ex gst|ex tax|+ vat|+vat|ht|netto|exkl|\
     zzgl. mwst|sin iva|+ iva|iva esclusa|bez dph|bez pdv|без ндс|税抜",
);

/// In the heading of other products.
pub static OTHER_PRODUCTS: Phrases = Phrases::new(
    "related|similar|also like|also bought|also viewed|bought together|recommended|\
     recently viewed|sponsored|ähnliche|kauften auch|zusammen gekauft|similaires|aimerez aussi|\
     achetés ensemble|sponsorisés|relacionados|similares|correlati|simili|comprati insieme|\
     gerelateerde|podobne|podobné|похожие|関連商品|相关商品|相關商品",
);

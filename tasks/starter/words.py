"""What exports call their columns, without case or accents. A `*` stands for any letters."""

import fnmatch
import re
import unicodedata

type Words = re.Pattern[str]


def words_in(name: str) -> list[str]:
    """The words of PULocationID are pu, location and id."""
    bare = "".join(letter for letter in unicodedata.normalize("NFKD", name) if not unicodedata.combining(letter))
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", " ", bare).casefold()
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(check|pick|drop)[\W_](in|out|up|off)", r"\1\2", spaced))


def mentions(name: str, words: Words) -> bool:
    return any(map(words.fullmatch, words_in(name)))


def _any_of(words: str) -> Words:
    return re.compile("|".join(map(fnmatch.translate, unicodedata.normalize("NFKD", words).split())))


START = _any_of(
    "start* begin* origin* orig or o from* source src entry* entries enter in on board* checkout* pickup* pu depart* "
    "dep unlock* *unplug rent hire inicio origen origem retiro entrada* desde debut entree von ab abfahrt* einstieg* "
    "partenza van vertrek* *进站* *入站* *起* *上车* *借* *出发* *开始* *乗車* 대여* 승차*"
)
END = _any_of(
    "end* stoptime dest* d to tost* target exit* out off alight* return* checkin* dropoff* do arriv* arr lock plug "
    "finish* fin final fim arribo llegada salida* hasta retour sortie ziel* nach bis ankunft* ausstieg* naar "
    "aankomst* *出站* *终* *下车* *还* *到达* *结束* *降車* 반납* 하차*"
)
STATION = _any_of(
    "*station* stn sta stop stops stopid stopname stopcode *kiosk* location* loc site* sensor* counter* detector* "
    "node* link* segment place zone terminal *estacion* estacao parada* paradero gare arret compteur *haltestelle* "
    "bahnhof zahlstelle standort stazione fermata halte point *站* *駅* *대여소* *정류* *역*"
)
# The words for station that can mean nothing else.
STOP = _any_of(
    "*station* stn stop stops stopid stopname *kiosk* *estacion* estacao parada* gare *haltestelle* *站* *駅*"
)
TRIP_END = _any_of("origin* origen origem dest* from to o d pickup* dropoff*")
STREET = _any_of("st street rd road ave avenue lane bridge park trail path way square")
IDENTIFIER = _any_of("*id no nr num number numero code* codigo clave key hash* serial sn uuid ref *号 *码 *번호")
NAME = _any_of("*name* nom nombre nome naam label title address description bezeichnung *名*")
RIDER = _any_of(
    "rider riderid user userid uid *card cardid cardno cardnum* customer* cust member memberid token* passenger "
    "passengerid account* client* subscriber person media pan usuario tarjeta cartao carte usager kunde* karte* "
    "kaart* *卡号* *用户* *乘客*"
)
# Beside a word for rider, these make it a fact about the rider.
TRAIT = _any_of(
    "*type* tipo class category role group kind status casual count age edad gender sex genero birth* zip* post* city "
    "state country program* plan product balance *类型*"
)
FARE = _any_of("fare ticket pass membership subscription product concession")
KIND = _any_of("*type tipo class category kind casual")
EQUIPMENT = _any_of(
    "bike* bici* bicycle vehicle* veh car taxi* bus train device* gate* reader equ* slot* dock* base battery vendor* "
    "driver* operator company *设备*"
)

TIME = _any_of(
    "*time* *date* datum *zeit* fecha* data hora* heure* horodat* tijd* ts dt dtm tm epoch unix at day *时间* *日期*"
)
DATE = _any_of("*date* datum fecha* timestamp day *日期*")
HOUR = _any_of("hour* hr hh time tm hora heure stunde uhrzeit uur ora *小时* *时段*")
MINUTE = _any_of("minute min mm mi minuto")
YEAR = _any_of("year yyyy yr ano anio annee jahr 年")
MONTH = _any_of("month m mm mes mois monat 月")
DAY = _any_of("day d dd mdate dia jour tag 日")
NOT_WHEN = _any_of("*duration* elapsed length travel duracion duree dauer birth* expir* install*")
BOOKKEEPING = _any_of("creat* updat* modif* load* process* settle* close insert* export* request* book*")

LATITUDE = _any_of("lat *latitud* breite* *纬度*")
LONGITUDE = _any_of("lon lng long *longitud* lange* *经度*")
X, Y = _any_of("x"), _any_of("y")

COUNT = _any_of(
    "count counts cnt total* volume* vol flow* traffic ridership riders rides trips passengers pax pedestrians "
    "cyclists bikes vehicles entries boardings value n qty quantity validations comptage* nb passages anzahl conteo "
    "cantidad afluencia intensidad aantal *流量* *人数* *客流*"
)
TOTAL = _any_of("total* all sum summe gesamt")
SPLIT = _any_of("direction dir lane channel mode class sens sentido richtung *方向*")
BESIDE_COUNTS = _any_of(
    "temp temperature temperatur* rain rainfall precip* snow wind humidity weather holiday weekday weekend season dow "
    "speed occupancy index objectid"
)

ENTRY = _any_of("entry enter* entrance in i e on checkin tapin board* entrada entree einstieg *入站* *进站* *入場*")
EXIT = _any_of("exit* out checkuit uit o x off checkout tapout alight* salida saida sortie ausstieg *出站* *出場*")
ACTION = _any_of("direction dir action event inout io transaction txn tap trans deal")

LINE = _any_of("line* route* ligne linie linha lijn *线路*")
BRANCH = _any_of("direction dir branch variant pattern sens sentido richtung *方向*")
ORDER = _any_of("seq* order position pos orden ordre reihenfolge *顺序* *序号*")
POI_FILE = _any_of("poi pois amenit* landuse interest")
POI_KIND = _any_of("amenity category categoria categorie kategorie fclass poi *类别*")
POI = _any_of(
    "school* shop* office* restaurant* hotel* hospital* park parks bank* bar bars cafe* retail residential leisure "
    "universit* museum*"
)
CAPACITY = _any_of("*capacity dock* racks slots puertos elevation altitude zip* post*")

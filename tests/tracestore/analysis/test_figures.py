import pytest
from article_cases import verdicts

SOUND = {"exact", "rounded", "converted", "translated"}
DATED = "May 12, 2026\n"

RIGHT = [
    # Scales and spellings
    ("The round raised $450 million.", "4億5000万ドルを調達した。"),
    ("The round raised $450M.", "4.5億ドルを調達した。"),
    ("It is valued at US$2.35bn.", "評価額は23億5,000万米ドル。"),
    ("The plan costs €1.2 trillion.", "計画の規模は1兆2000億ユーロだ。"),
    ("Sales were £28m.", "売上高は2800万ポンドだった。"),
    ("It paid JPY 3.4 billion.", "34億円を支払った。"),
    ("売上高は1兆2,345億円だった。", "Sales were ¥1.23 trillion."),
    ("売上高は1兆2,345億円だった。", "売上高は1.2兆円だった。"),
    ("売上高は1兆2,389億円だった。", "売上高は1兆2300億円だった。"),
    ("売上高は12,345百万円だった。", "売上高は123億4500万円だった。"),
    ("売上高は12,345百万円だった。", "売上高は約123億円だった。"),
    ("資本金は3,500千円。", "資本金は350万円。"),
    ("予算は二千五百万円、対象は三万二千人。", "予算は2500万円で、3万2000人が対象となる。"),
    ("予算は2500万円。", "予算は二千五百万円。"),
    ("来場者は１２万３４５６人。", "来場者は約12万人だった。"),
    ("The model has 405B parameters and a 1M-token window.", "4050億パラメータで、100万トークンを扱える。"),
    ("It has a 200K context window.", "コンテキストは20万トークン。"),
    ("It has a 128K context window.", "コンテキストは128Kトークン。"),
    ("Mizuho-70B is open.", "700億パラメータのMizuho-70Bを公開した。"),
    ("Some twelve hundred staff will move.", "1200人が異動する。"),
    ("Half a million people signed.", "50万人が署名した。"),
    ("It serves 5m users.", "利用者は500万人。"),
    ("It raised 3 crore rupees.", "3000万ルピーを調達した。"),
    ("It costs $0.25 a call.", "1回あたり25セントかかる。"),
    ("It costs 50 cents.", "料金は0.5ドル。"),
    ("The crowd was 12 500 strong.", "1万2500人が集まった。"),
    ("Umsatz: 1.250.000 Euro, plus 3,5 Prozent.", "売上高は125万ユーロで、3.5%増えた。"),
    # Shares and multiples
    ("Two-thirds of firms use it.", "企業の3分の2が使っている。"),
    ("A fifth of jobs are at risk.", "雇用の2割が影響を受ける。"),
    ("One in four adults agrees.", "成人の25%が賛成している。"),
    ("25% of adults agree.", "成人の4人に1人が賛成している。"),
    ("Costs fell by 48%.", "コストはほぼ半減した。"),
    ("Costs were halved.", "コストは50%減った。"),
    ("Costs fell by 90%.", "コストは10分の1になった。"),
    ("Revenue tripled.", "売上高は3倍になった。"),
    ("Revenue rose 150%.", "売上高は2.5倍になった。"),
    ("It is 10x faster.", "10倍速い。"),
    ("It is 30% faster.", "速度は1.3倍になった。"),
    ("The rate rose 25 basis points.", "金利は0.25%上がった。"),
    ("The rate rose 25 basis points.", "金利は0.25ポイント上がった。"),
    ("Support rose 3 percentage points.", "支持率は3ポイント上がった。"),
    ("削減率は35%。", "3割5分を削減する。"),
    ("削減率は62%。", "6割超を削減する。"),
    ("It scored 0.874 on the test.", "正答率は87.4%だった。"),
    # Ranges
    ("It will cost $10-15 million.", "費用は1000万〜1500万ドル。"),
    ("It will cost between $2 and $3 billion.", "費用は20億～30億ドルの見込み。"),
    ("費用は20億円から30億円。", "費用は20〜30億円。"),
    ("Growth of 3 to 5 percent is expected.", "3〜5%の成長を見込む。"),
    ("It takes 2-3 weeks.", "2、3週間かかる。"),
    # Units
    ("The track is 26.2 miles long.", "全長は約42キロ。"),
    ("It weighs 150 pounds.", "重さは約68キロ。"),
    ("It reached 104°F.", "気温は40度に達した。"),
    ("It took 18 months.", "1年半かかった。"),
    ("It took a decade.", "10年かかった。"),
    ("It lasts 48 hours.", "2日間もつ。"),
    ("The site draws 1.5 gigawatts.", "消費電力は150万キロワット。"),
    ("It raised $1.2 billion.", "12億ドル（約1860億円）を調達した。"),
    ("It raised $1 billion.", "約1000億円を調達した。"),
    ("It raised $100 million.", "1億ドル（1ドル=150円換算で150億円）を調達した。"),
    ("It costs $20 a month.", "月額20ドル（約3,000円）。"),
    ("調達額は30億円。", "It raised 3 billion yen ($20 million)."),
    ("It costs $3 per million tokens.", "100万トークンあたり3ドル。"),
    ("Input: $3/MTok", "入力は100万トークンあたり3ドル。"),
    ("The deal is worth 5 billion kronor.", "取引額は50億クローナ（約750億円）。"),
    ("该公司融资30亿元，估值达200亿美元。", "30億元を調達し、評価額は200億ドルに達した。"),
    # What the writer works out, and shows that it does
    ("今回は10億円、前回は90億円を調達した。", "累計で100億円を調達した。"),
    (
        "Sales were $44 billion. Chips brought in $39 billion.",
        "売上高は440億ドル。半導体は390億ドルで、約9割を占める。",
    ),
    ("It costs $5 a seat, down from $15.", "料金は5ドルで、従来の3分の1。"),
    ("利用率は9.1%から26.7%に上がった。", "利用率は17.6ポイント上がり、約3倍になった。"),
    ("2021年に創業した。", "創業から5年になる。"),
    # Tables
    ("(単位：百万円)\n| 売上高 | 45,678 |\n| 営業利益 | 3,210 |", "売上高は456億7800万円、営業利益は32億円。"),
    ("(In millions)\nRevenue | $ 35,082\nNet income | 19,309", "売上高は350億8200万ドル、純利益は193億ドル。"),
    ("調達額は45億円、評価額は320億円。", "| 項目 | 金額（億円） |\n|---|---|\n| 調達額 | 45 |\n| 評価額 | 320 |"),
    ("| Test | Score (%) |\n| Maths | 92.3 |", "数学の正答率は92.3%。"),
    # Dates
    (DATED + "It was announced today.", "同社は5月12日に発表した。"),
    (DATED + "It was announced today.", "同社は12日、発表した。"),
    (DATED + "It was announced on Monday.", "同社は5月11日に発表した。"),
    (DATED + "It was announced yesterday.", "同社は5月11日に発表した。"),
    (DATED + "It was announced today.", "同社は5月12日（火）に発表した。"),
    (DATED + "It was announced today.", "The firm announced it on Tuesday."),
    (DATED + "It starts at 10 a.m. PT.", "日本時間5月13日午前2時に始まる。"),
    (DATED + "It ships next month, and abroad next year.", "6月に出荷し、2027年に海外へ広げる。"),
    (DATED + "It ships later this year.", "2026年内に出荷する。"),
    (DATED + "It ships on June 3.", "2026年6月3日に出荷する。"),
    (DATED + "It runs from June 3-5.", "6月3日から5日まで開かれる。"),
    (DATED + "It runs from 3 to 5 June.", "6月3〜5日に開かれる。"),
    ("2026年5月12日\n同社は11日、来月1日に始めると発表した。", "同社は5月11日、6月1日に始めると発表した。"),
    ("2026年5月12日\n同社は昨年10月に参入した。", "同社は2025年10月に参入した。"),
    ("2026/05/12 10:30 配信", "5月12日午前10時半に配信された。"),
    ("2026.5.12 お知らせ", "It was posted on 12 May 2026."),
    ("R8.5.12 公表", "5月12日に公表した。"),
    ("令和8年度に始める。", "It starts in fiscal 2026."),
    ("It starts in FY27.", "2027年度に始める。"),
    ("2027年3月期の見通しを示した。", "2026年度の見通しを示した。"),
    ("2027年度に始める。", "27年度に始める。"),
    ("26年度に始める。", "2026年度に始める。"),
    ("Profit rose in the third quarter.", "7〜9月期は増益だった。"),
    ("1〜3月期は増益だった。", "Profit rose in Q1."),
    ("It ships in H2 2026.", "2026年下半期に出荷する。"),
    ("It was the 2018-19 season.", "2018〜2019年のシーズンだった。"),
    ("It began in the '90s.", "1990年代に始まった。"),
    ("It opens at 7:30 p.m.", "19時30分に開く。"),
    ("新船が就航した。", "# 港のニュース（2026年5月14日）\n新船が就航した。"),
    (DATED + "A ferry was launched.", "2026年5月14日時点で、運賃は未定だ。"),
    # Versions
    ("Shiomi 2.5 Pro is out.", "Shiomi-2.5 Proが公開された。"),
    ("Shiomi-2.5 is out.", "Shiomi 2.5が公開された。"),
    ("Release v3.12.1 is out.", "バージョン3.12.1が公開された。"),
    ("Release 3.12.1 is out.", "v3.12が公開された。"),
]

MISSTATED = [
    ("The round raised $450 million.", "45億ドルを調達した。", "45億ドル"),
    ("The round raised $450 million.", "450万ドルを調達した。", "450万ドル"),
    ("The round raised $450 million.", "4億5000万円を調達した。", "4億5000万円"),
    ("The round raised $3 billion.", "3億ドルを調達した。", "3億ドル"),
    ("The round raised $3 billion.", "300億ドル（約4.5兆円）を調達した。", "300億ドル"),
    ("The round raised €80 million.", "8000万ドルを調達した。", "8000万ドル"),
    ("The round raised $6.64 billion.", "約6.6億ドルを調達した。", "6.6億ドル"),
    ("The round raised five billion dollars.", "5億ドルを調達した。", "5億ドル"),
    ("The round raised $40 million.", "The round raised $40 billion.", "$40 billion"),
    ("The plan costs $1.5 trillion.", "計画の規模は1500億ドル。", "1500億ドル"),
    ("The model has 70B parameters.", "70億パラメータのモデルだ。", "70億パラメータ"),
    ("It has 800 million weekly users.", "週間利用者は8000万人。", "8000万人"),
    ("It has 42,000 customers.", "顧客は42万社。", "42万社"),
    ("It costs $25 a month.", "月額25円で使える。", "25円"),
    ("調達額は8億円。", "It raised 8 billion yen.", "8 billion yen"),
    ("調達額は8億円。", "It raised $800 million.", "$800 million"),
    ("総額5000万円を助成する。", "助成の総額は5000億円。", "5000億円"),
    ("市は1億2000万円を投じる。", "予算規模は12億円となる。", "12億円"),
    ("売上高は12,345百万円だった。", "売上高は1234億円だった。", "1234億円"),
    ("従業員は240人。", "従業員は2400人。", "2400人"),
    ("売上高は12.5%増えた。", "売上高は125%増えた。", "125%"),
    ("新工場に45億円を投じる。", "# 新工場に450億円\n新工場に45億円を投じる。", "450億円"),
    ("It will cost $10-15 million.", "費用は1000万〜15億ドル。", "15億ドル"),
    (
        "調達額は45億円、評価額は320億円。",
        "| 項目 | 金額 |\n|---|---|\n| 調達額 | 450億円 |\n| 評価額 | 320億円 |",
        "450億円",
    ),
]

UNSUPPORTED = [
    ("The round raised $450 million.", "5億4000万ドルを調達した。", "5億4000万ドル"),
    ("The round raised $450 million.", "4億5000万ドル（約68億円）を調達した。", "68億円"),
    ("調達額は34億円。", "調達額は30億円。", "30億円"),
    ("調達額は28億円。", "調達額は30億円超。", "30億円"),
    ("従業員は240人。", "導入先は240社。", "240社"),
    ("導入先は4万2000社。", "開発に4年かけた。", "4年"),
    ("参加したのは8社。", "参加したのは6社。", "6社"),
    ("Revenue grew 38.6%.", "売上高は36.8%増えた。", "36.8%"),
    ("It has 18 stores.", "売上高は18%増えた。", "18%"),
    ("It is 3x faster.", "5倍速い。", "5倍"),
    ("Costs fell 30%.", "コストは5割減った。", "5割"),
    ("The couple have three children.", "The couple have two children.", "two"),
    (DATED + "It was announced today.", "同社は5月14日に発表した。", "5月14日"),
    (DATED + "It was announced today.", "同社は5月13日に発表した。", "5月13日"),
    (DATED + "It was announced today.", "同社は4月12日に発表した。", "4月12日"),
    (DATED + "It was announced today.", "同社は2025年5月12日に発表した。", "2025年5月12日"),
    (DATED + "It was announced today.", "同社は5月12日（水）に発表した。", "水"),
    (DATED + "It was announced on Tuesday.", "It was announced on Friday.", "Friday"),
    (DATED + "It was announced today, with 21 partners.", "同社は21日、発表した。", "21日"),
    ("2025年5月12日\n同社は5月12日に発表した。", "同社は2026年5月12日に発表した。", "2026年5月12日"),
    ("It ships in Q3 2027.", "2027年第1四半期に出荷する。", "第1四半期"),
    ("令和9年度に始める。", "2028年度に始める。", "2028年度"),
    ("It opens at 7:30 p.m.", "午後8時30分に開く。", "8時30分"),
    ("Shiomi 2.5 Pro is out.", "Shiomi 2.0 Proが公開された。", "Shiomi 2.0"),
    ("Shiomi-4.2 is out, and is 4.1% faster.", "Shiomi-4.1が公開された。", "Shiomi-4.1"),
    ("Release v3.12.1 is out.", "v3.12.2が公開された。", "v3.12.2"),
    ("It runs on the K200.", "K100で動く。", "K100"),
    ("ミナト3を公開した。", "ミナト4を公開した。", "ミナト4"),
    ("Shiomi 5 is out.", "Shiomi 4が公開された。", "Shiomi 4"),
    # The page has these, but of something else.
    ("5月1日に新船の建造契約を結んだ。就航は9月3日の予定。", "9月3日、新船の建造契約を結んだ。", "9月3日"),
    ("It raised $40 million. Analysts put its valuation at $900 million.", "9億ドルを調達した。", "9億ドル"),
    # The digits agree, but these may be two things, so they are no error.
    ("新工場に45億円を投じる。", "新工場に45億円を投じる。市場規模は450億円だ。", "450億円"),
    ("資本金は1億円。今回は8億円を集めた。", "今後は10億円の追加調達を目指す。", "10億円"),
    ("The fine was $200 million.", "同社の売上高は20億ドル。", "20億ドル"),
    ("It costs $20 a month.", "年額では200ドルになる。", "200ドル"),
    ("The trip takes 5 minutes.", "The queue can last 50 minutes.", "50 minutes"),
    ("今回は10億円、前回は90億円を調達した。", "2回で100億円を調達した。", "100億円"),
    ("It costs $3 per million tokens.", "1000トークンあたり0.003ドル。", "0.003ドル"),
]


@pytest.mark.parametrize(("page", "text"), RIGHT)
def test_a_figure_that_means_the_same_is_sound(page, text):
    assert {claim: verdict for claim, verdict in verdicts(page, text).items() if verdict not in SOUND} == {}


@pytest.mark.parametrize(("page", "text", "claim"), MISSTATED)
def test_the_same_digits_at_another_scale_or_currency_are_misstated(page, text, claim):
    assert {c: verdict for c, verdict in verdicts(page, text).items() if verdict not in SOUND} == {claim: "misstated"}


@pytest.mark.parametrize(("page", "text", "claim"), UNSUPPORTED)
def test_any_other_figure_is_unsupported(page, text, claim):
    judged = verdicts(page, text)
    assert judged.get(claim) == "unsupported"
    assert "misstated" not in judged.values()


def test_each_kind_of_agreement_has_its_verdict():
    page = "It raised $1.2B from 14 funds and has 34,812 users across 50 miles."
    assert verdicts(page, "14のファンドから12億ドル（約1800億円）を集めた。80キロの範囲に約3万5000人が住む。") == {
        "14": "exact",
        "12億ドル": "translated",
        "1800億円": "converted",
        "80キロ": "converted",
        "3万5000人": "rounded",
    }

"""Files and rows as passages."""

import base64
import random
import zipfile
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import docx
import pytest
from docx.opc.packuri import PackURI
from docx.opc.part import Part
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls

from semcomp import UserError
from semcomp.readers import Chunk, Document, Unreadable, files, read_file, read_row, word
from semcomp.readers import pdf as pdf_reader
from semcomp.text.passages import PASSAGE_CHARACTERS, TITLE_CHARACTERS, split_evenly
from support.pdfs import SCAN, line, lines, pdf

PIXELS = random.Random(0).randbytes(1500)
IMAGE = "data:image/png;base64," + base64.b64encode(PIXELS).decode()
LINKS = "<ul>" + "".join(f"<li><a href='{name}.html'>{name}</a></li>" for name in ("Home", "Shop", "Blog")) + "</ul>"


def read(text, name):
    return read_file(text.encode(), name)


def texts(document):
    return [chunk.text for chunk in document.chunks]


def saved(document):
    document.save(out := BytesIO())
    return out.getvalue()


GUIDES = {
    "a.md": "# Guide\n\n## Install\n\nRun *setup*.\n\n### Linux\n\nUse [apt](http://apt.test).\n\n## Use\n\nOpen it.\n",
    "a.MDX": "\ufeffGuide\r\n=====\r\n## Install {#install}\r\n"
    "Run setup.\r\n### Linux\r\nUse apt.\r\n## Use\r\nOpen it.",
    "a.HTM": "<h1>Guide</h1><h2>Install<a href='#i'>¶</a></h2>Run <b>set</b>up."
    "<h4>Linux</h4><p>Use\n apt.<h2>Use</h2>Open it.",
    "a.rst": "=====\nGuide\n=====\n\nInstall\n=======\nRun setup.\n\n"
    "Linux\n-----\n\nUse apt.\n\nUse\n===\n\nOpen it.\n",
}
GUIDE = [
    Chunk("Guide\nInstall\n\nRun setup.", "Guide > Install"),
    Chunk("Linux\n\nUse apt.", "Guide > Install > Linux"),
    Chunk("Use\n\nOpen it.", "Guide > Use"),
]


@pytest.mark.parametrize("name", GUIDES)
def test_passages_follow_headings_in_every_format(name):
    assert read(GUIDES[name], name) == Document("Guide", GUIDE)


def test_a_passage_is_read_after_its_title_and_trail_which_are_kept_short():
    document = Document("Guide", GUIDE)
    assert document.context(GUIDE[1]) == "Guide > Install > Linux"
    assert document.context(Chunk("", "Use")) == "Guide > Use"
    deep = read("".join(f"{'#' * level} Level{level} {'word ' * 60}\n" for level in range(1, 7)) + "Text.", "a.md")
    context = deep.context(deep.chunks[0])
    assert len(context) <= TITLE_CHARACTERS and context.startswith("Level1") and "Level6" in context
    assert read("# One\nText.\n# Two\nText.", "docs/returns policy.md").title == "returns policy"


def test_a_long_section_is_cut_evenly_between_blocks_and_loses_nothing():
    paragraphs = [f"Paragraph {index} " + "says more. " * (5 + index * 7 % 40) + "End." for index in range(40)]
    document = read("# Long\n\n" + "\n\n".join([*paragraphs, "x" * 5000]), "a.md")
    assert all(400 < len(text) <= PASSAGE_CHARACTERS for text in texts(document))
    assert all(any(paragraph in text for text in texts(document)) for paragraph in paragraphs[:-4])
    assert "".join("".join(texts(document)).split()) == "".join("".join(["Long", *paragraphs, "x" * 5000]).split())


def test_a_definition_stays_with_its_term():
    page = "".join(
        f"<dt>name{index}()</dt><dd>{'<p>It does some work, and then some more.' * 8}" for index in range(20)
    )
    found = texts(read(f"<dl>{page}</dl>", "a.html"))
    assert len(found) > 2 and all(text.startswith("name") for text in found)


def test_a_long_table_is_cut_between_rows_and_keeps_its_header():
    rows = [f"P-{index} | a spare part | {index}.50" for index in range(200)]
    found = [text.split("\n") for text in texts(read("Code | Kind | Price\n-|-|-\n" + "\n".join(rows), "a.md"))]
    assert len(found) > 2 and {one[0] for one in found} == {"Code | Kind | Price"}
    assert [row for one in found for row in one[1:]] == rows


def test_markdown_keeps_lists_code_and_what_only_looks_like_a_tag():
    source = "3. one\n4. two\n   - inner\n\n```sh\n# no heading\n  main-\ntenance\n```\n\n"
    source += "A List<String> in <title>.<!-- no -->"
    expected = "3. one\n4. two\n- inner\n\n# no heading\n  main-\ntenance\n\nA List<String> in <title>."
    assert read(source, "a.md").chunks == [Chunk(expected)]
    contents = "- [One](#one)\n- [Two](#two)\n- [Three](#three)\n\nText.\n\n- [a](a.md)\n- [b](b.md)\n- [c](c.md)"
    assert texts(read('<iframe src="film" />\n\nText.', "a.mdx")) == ["Text."]
    assert texts(read(contents, "a.md")) == ["Text.\n\n- a\n- b\n- c"]


@pytest.mark.parametrize(
    "matter", ["---\ntitle: 1.10\nlayout: post\ntags: [a, b]\n---", '+++\ntitle = "1.10"\ntags = ["a", "b"]\n+++']
)
def test_front_matter_gives_the_title_and_description(matter):
    assert read(f"{matter}\nText.", "a.md") == Document("1.10", [Chunk("a, b\n\nText.")])


def test_text_between_two_rules_is_no_front_matter():
    assert read("---\nA notice.\n---\nText.", "a.md").chunks == [Chunk("A notice.\n\nText.")]


@pytest.mark.parametrize("wrapper", ["main", "div role=main", "div"])
def test_a_page_loses_its_navigation_and_keeps_its_own_text(wrapper):
    page = f"""<title>Returns | Shop</title><style>p {{}}</style><header>Shop <button>Menu</button></header>
    <nav>Sign in</nav><div class="left-sidebar">See <a href="http://a.test">our partners</a></div>{LINKS}
    <div class="cookie-banner">We use cookies.</div>
    <{wrapper}><article><header><h1>Returns</h1>By post</header><script>track()</script><svg><text>icon</text></svg>
    <p>Caf&eacute;<br>line <img src="{IMAGE}" alt="A parcel"><aside>Keep the receipt.</aside>
    <div class="menu">Soup of the day</div><button aria-expanded="false">Why?</button><div hidden>Because.</div>
    <p>These are closed:</p>{LINKS}<footer>Filed in May</footer></article></{wrapper.split()[0]}>
    <footer>Copyright</footer>"""
    kept = "Returns|By post|Café\nline A parcel|Keep the receipt.|Soup of the day|Why?|Because.|These are closed:"
    kept += "|- Home\n- Shop\n- Blog|Filed in May"
    assert read(page, "a.html") == Document("Returns", [Chunk(kept.replace("|", "\n\n"), "Returns")])


def test_only_the_main_element_is_read_and_a_table_may_lay_out_a_page():
    page = "<p>Offers</p><main><table><tr><td><h2>Hours</h2><table><tr><td>Monday<td><p>9<p>to 5</table></table></main>"
    assert read(page, "a.html").chunks == [Chunk("Hours\n\nMonday | 9 to 5", "Hours")]
    assert texts(read("<font>" * 5000 + "Deep.", "a.html")) == ["Deep."]


def test_an_encoding_is_the_declared_or_the_given_one():
    assert texts(read_file("<meta charset=windows-1251><p>Привет".encode("cp1251"), "a.html")) == ["Привет"]
    for name in "a.txt", "a.md", "a.html":
        assert texts(read_file("Café".encode("cp1252"), name, "cp1252")) == ["Café"]
        assert texts(read_file("Café".encode("utf-16"), name, "utf-16")) == ["Café"]
    with pytest.raises(UserError, match="no encoding 'latin-99'"):
        read_file(b"Text.", "a.txt", "latin-99")
    with pytest.raises(Unreadable, match="is in UTF-8, not CP1252"):
        read_file("Café".encode(), "a.txt", "cp1252")


@pytest.mark.parametrize(
    ("written", "read_as"),
    [
        ("Its main-\ntenance, and refrig- \r\n  eration.", "Its maintenance, and refrigeration."),
        ("A well-\nknown, machine-\ndependent fault.", "A well-known, machine-dependent fault."),
        (
            "ISO-\n8859 in Addison-\nWesley, with-\nout DBMS-\nspecific",
            "ISO-8859 in Addison-Wesley, without DBMS-specific",
        ),
        ("Use qorv-\nlax, as qorvlax is good.", "Use qorvlax, as qorvlax is good."),
        ("Use data-\nbase, as in data-base.", "Use data-base, as in data-base."),
        ("Both pre-\nand post-war.", "Both pre- and post-war."),
        ("Use qorv-\nlax, or not -\never.", "Use qorv-\nlax, or not -\never."),
        ("The ﬁrst ofﬁce, main\u00adte\u00ad\nnance.", "The first office, maintenance."),
        ("\x1b[32mIt\xa0works.\x1b[0m", "It works."),
        (f"![A plug]({IMAGE}) Reset it.", "A plug Reset it."),
        (f'<img alt="A plug" src="{IMAGE}"> Reset it.\n[plug]: <{IMAGE}>', "A plug Reset it."),
        (f"![](data:image/png;base64,{base64.encodebytes(PIXELS).decode().strip()})Reset it.", "Reset it."),
        (f"{IMAGE}\nReset it.", "Reset it."),
        (f"{base64.encodebytes(PIXELS[1:]).decode()}\nReset it.", "Reset it."),
        ("![A plug](data:image/svg+xml,%3Csvg%20width%3D%221%22%3E) Reset it.", "A plug Reset it."),
        (f"The data: {'ACGT' * 400}, metadata:, too.",) * 2,
    ],
    ids=lambda text: repr(text[:20]),
)
def test_a_text_loses_images_ligatures_and_breaks_but_no_real_hyphen(written, read_as):
    assert texts(read_row(None, written)) == texts(read(written, "a.txt")) == [read_as]


def test_a_word_that_a_line_breaks_is_mended_in_markup_too():
    for name in "a.md", "a.html":
        assert texts(read("Its main-\ntenance\nis due.", name)) == ["Its maintenance is due."]


def test_a_row_is_cut_as_embed_cuts_it():
    text = "The cat sat on the mat. " * 300
    assert read_row("Cats", text) == Document("Cats", [Chunk(piece.strip()) for piece in split_evenly(text.strip())])
    assert texts(read_row("Cats", None)) == texts(read_row("Cats", IMAGE)) == ["Cats"]
    assert read_row(None, " ").chunks == []


def test_a_pdf_follows_its_outline_and_pages_without_running_lines():
    bodies = [
        lines(
            "1 Care", "The ﬁlter of every pump in the house needs its main-", "tenance once in a year, or else it will"
        ),
        lines("stop without warning. Oil it.", "1.1 Parts", "Order part ZX-9."),
        lines("Keep the box.", "2 Faults"),
        lines("Call us."),
    ]
    pages = [line("Pump manual", 760) + body + line(f"Page {n} of 4", 30) for n, body in enumerate(bodies, 1)]
    outline = [("Care", 1, [("Parts", 2, [])]), ("Faults", 3, [])]
    first = "The filter of every pump in the house needs its maintenance once in a year, or else it will stop"
    assert read_file(pdf(*pages, outline=outline, title="Pumps"), "a.PDF") == Document(
        "Pumps",
        [
            Chunk(f"1 Care\n\n{first} without warning.", "1 Care", 1),
            Chunk("Oil it.", "1 Care", 2),
            Chunk("1.1 Parts\n\nOrder part ZX-9.", "1 Care > 1.1 Parts", 2),
            Chunk("Keep the box.", "1 Care > 1.1 Parts", 3),
            Chunk("2 Faults\n\nCall us.", "2 Faults", 4),
        ],
    )


def test_with_no_outline_larger_type_is_a_heading():
    first = line("Pumps", 740, 24) + line("Care", 700, 14) + lines("Oil it once in every year or so.", y=680)
    document = read_file(
        pdf(first, line("Faults", 740, 14) + lines("Call us."), title="Microsoft Word - a.doc"), "a.pdf"
    )
    assert document.title == "Pumps"
    assert [chunk[1:] for chunk in document.chunks] == [("Pumps > Care", 1), ("Pumps > Faults", 2)]


@pytest.mark.parametrize("rest", ["", lines("Pay within a month.")])
def test_lines_that_only_look_like_running_ones_are_kept(rest):
    for name in "Invoice 100{}", "Section {} is about valves.":
        pages = [line(name.format(page), 750) + rest for page in (1, 2, 3)]
        found = read_file(pdf(*pages), "a.pdf").chunks
        assert [(chunk.text.split("\n")[0], chunk.page) for chunk in found] == [(name.format(n), n) for n in (1, 2, 3)]


def test_a_table_of_contents_goes_and_a_price_list_stays():
    contents, prices = (lines(*(f"Tea {n} ........ {number}" for n in "abc")) for number in (2, 25))
    (chunk,) = read_file(pdf(contents, prices), "a.pdf").chunks
    assert chunk.page == 2 and chunk.text.count("25") == 3


def test_scanned_pages_are_named_and_a_blank_one_is_not():
    document = read_file(pdf(lines("Text."), SCAN, SCAN, "", SCAN + lines("A caption."), SCAN), "a.pdf")
    assert document.warning.startswith("has no text on pages 2-3, 6,")
    assert [chunk.page for chunk in document.chunks] == [1, 5]


def test_pdfs_may_be_read_by_several_threads():
    data = [pdf(*(lines(f"File {file}, page {page}.") for page in range(5))) for file in range(40)]
    with ThreadPoolExecutor(8) as pool:
        found = list(pool.map(read_file, data, ["a.pdf"] * len(data)))
    assert [document.chunks[3].text for document in found] == [f"File {file}, page 3." for file in range(40)]


def test_a_word_file_has_its_styles_tables_notes_and_accepted_changes():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Confidential"
    document.add_heading("Guide", 0)
    document.add_paragraph("Install 1", document.styles.add_style("toc 1", 1))
    document.add_heading("Install", 1)
    document.add_paragraph("Unpack it.", "List Bullet")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(0, 1)).text = "Parts"
    table.cell(1, 0).text, table.cell(1, 1).text = "ZX-9", "A valve"
    (style := document.styles.add_style("Our heading", 1)).base_style = document.styles["Heading 2"]
    document.add_paragraph("Linux", style)
    changed = """<w:r><w:t>Use </w:t></w:r><w:del><w:r><w:delText>yum</w:delText></w:r></w:del>
    <w:ins><w:r><w:t>apt.</w:t><w:footnoteReference w:id="1"/></w:r></w:ins>"""
    control = f"<w:sdt {nsdecls('w')}><w:sdtContent><w:p>{changed}</w:p></w:sdtContent></w:sdt>"
    document.element.body.append(parse_xml(control))
    note = '<w:footnote w:id="1"><w:p><w:r><w:t>As root.</w:t></w:r></w:p></w:footnote>'
    notes = f"<w:footnotes {nsdecls('w')}>{note}</w:footnotes>".encode()
    part = Part(PackURI("/word/footnotes.xml"), docx.opc.constants.CONTENT_TYPE.WML_FOOTNOTES, notes)
    document.part.relate_to(part, docx.opc.constants.RELATIONSHIP_TYPE.FOOTNOTES)
    assert read_file(saved(document), "a.docx") == Document(
        "Guide",
        [
            Chunk("Guide\nInstall\n\n- Unpack it.\nParts\nZX-9 | A valve", "Guide > Install"),
            Chunk("Linux\n\nUse apt.\n\nAs root.", "Guide > Install > Linux"),
        ],
    )


def zipped(name, data):
    with zipfile.ZipFile(out := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, data)
    return out.getvalue()


UNREADABLE = [
    ("a.png", b"x", "is not Markdown"),
    ("a.txt", b"", "is empty"),
    ("a.md", b" \n", "has no text"),
    ("a.html", b"<script>start()</script>", "has no text"),
    ("a.txt", "Un café crème".encode("cp1252"), "not in UTF-8, but perhaps in cp1252"),
    ("a.html", "<meta charset=utf-8>Un café".encode("cp1252"), "not in UTF-8, but perhaps in cp1252"),
    ("a.md", "Some text".encode("utf-16"), "is in UTF-16"),
    ("a.txt", b"\0\0\0\1" * 50, "binary data"),
    ("a.html", b"<div>" * 100_000, "nested too deeply"),
    ("a.md", b"> " * 200 + b"Text.", "nested too deeply"),
    ("a.pdf", b"<html>Not found</html>", "is damaged"),
    ("a.pdf", pdf(lines("Text."))[:150], "is damaged"),
    ("a.pdf", pdf(lines("Text."), locked=True), "password"),
    ("a.pdf", pdf(*(SCAN + line(str(page), 30) for page in (1, 2, 3))), "scan"),
    ("a.docx", b"PK\3\4 and no more", "is damaged"),
    ("a.docx", zipped("a.txt", "Text."), "is damaged, or is no Word file"),
    ("a.docx", b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
]


@pytest.mark.parametrize(("name", "data", "cause"), UNREADABLE, ids=[f"{one[0]} {one[2]}" for one in UNREADABLE])
def test_a_file_that_cannot_be_read_gives_its_cause(name, data, cause):
    with pytest.raises(Unreadable, match=cause):
        read_file(data, name)


def test_the_limits_of_size(monkeypatch):
    monkeypatch.setitem(files.MAX_MEGABYTES, "text", 1)
    monkeypatch.setattr(word, "MAX_XML_MEGABYTES", 1)
    monkeypatch.setattr(pdf_reader, "MAX_PAGES", 2)
    monkeypatch.setattr(pdf_reader, "MAX_CHARACTERS", 4)
    for name, data, cause in [
        ("a.txt", b"a" * 1_000_001, "limit of 1 MB"),
        ("a.docx", zipped("word/document.xml", bytes(1_000_001)), "unpacks to over"),
        ("a.pdf", pdf("", "", ""), "limit of 2 pages"),
        ("a.pdf", pdf(lines("Text.")), "limit of 4 characters"),
    ]:
        with pytest.raises(Unreadable, match=cause):
            read_file(data, name)

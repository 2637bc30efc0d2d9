"""Small PDFs, written by hand in Helvetica on US Letter."""

SCAN = "q 500 0 0 700 50 50 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID 80> EI Q\n"


def line(text, y, size=10, x=72):
    """`y` is the baseline's height. The font has the ligature "ﬁ"."""
    escaped = text.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)").replace("ﬁ", "\\256")
    return f"BT /F {size} Tf {x} {y} Td ({escaped}) Tj ET\n"


def lines(*texts, y=700):
    return "".join(line(text, y - 12 * index) for index, text in enumerate(texts))


def pdf(*pages, outline=(), title="", locked=False):
    """Each page is its drawing operators. `outline` has (title, page from 1, children)."""
    font = "<< /Font << /F << /Type /Font /Subtype /Type1 /BaseFont /Helvetica >> >> >>"
    objects = {3: f"<< /Title ({title}) >>"}
    for index, drawn in enumerate(pages):
        number = 5 + 2 * index
        objects[number] = f"<< /Type /Page /Parent 2 0 R /Resources {font} /Contents {number + 1} 0 R >>"
        objects[number + 1] = f"<< /Length {len(drawn)} >>\nstream\n{drawn}\nendstream"

    def bookmarks(marks):
        first = max(objects) + 1
        objects.update(dict.fromkeys(range(first, first + len(marks))))
        for index, (name, page, children) in enumerate(marks):
            after = f"/Next {first + index + 1} 0 R" if index + 1 < len(marks) else ""
            objects[first + index] = (
                f"<< /Title ({name}) /Dest [{3 + 2 * page} 0 R /Fit] {after} {bookmarks(children)} >>"
            )
        return f"/First {first} 0 R" if marks else ""

    kids = " ".join(f"{5 + 2 * index} 0 R" for index in range(len(pages)))
    objects[1] = "<< /Type /Catalog /Pages 2 0 R /Outlines 4 0 R >>"
    objects[2] = f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} /MediaBox [0 0 612 792] >>"
    objects[4] = f"<< {bookmarks(outline)} >>"
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number in sorted(objects):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{objects[number]}\nendobj\n"
    lock = f"/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <{'11' * 32}> /U <{'22' * 32}> >>" if locked else ""
    trailer = f"<< /Size {len(objects) + 1} /Root 1 0 R /Info 3 0 R {lock} >>"
    return f"{body}xref\n0 {len(objects) + 1}\n{table}trailer\n{trailer}\nstartxref\n{len(body)}\n%%EOF\n".encode()

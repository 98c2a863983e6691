"""Reads Markdown with a real renderer."""

from html.parser import HTMLParser

from markdown_it import MarkdownIt


def code_blocks(page, language):
    tokens = MarkdownIt().parse(page.read_text(encoding="utf-8"))
    return [token.content for token in tokens if token.type == "fence" and token.info == language]


class Rendered(HTMLParser):
    """Markdown as a reader sees it."""

    def __init__(self, markdown):
        super().__init__()
        self.tags, self.tables, self.code, self.prose, self.text = [], [], [], "", ""
        self._open = []
        self.feed(MarkdownIt().enable(["table", "strikethrough"]).render(markdown))
        assert not self._open

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        if tag != "br":
            self._open.append(tag)
        if tag == "table":
            self.tables.append([])
        elif tag == "tr":
            self.tables[-1].append([])
        elif tag in ("th", "td"):
            self.tables[-1][-1].append("")
        elif tag == "br":
            self.handle_data("\n")

    def handle_endtag(self, tag):
        assert self._open.pop() == tag

    def handle_data(self, data):
        self.text += data
        if "code" in self._open:
            self.code.append(data)
        else:
            self.prose += data
        if {"th", "td"} & set(self._open):
            self.tables[-1][-1][-1] += data

    def rows(self, first_heading):
        """The rows of every table that starts with this heading, each as a dict by its headings' first lines."""
        rows = []
        for header, *body in self.tables:
            keys = [heading.partition("\n")[0] for heading in header]
            if keys[0] == first_heading:
                rows += [dict(zip(keys, row, strict=True)) for row in body]
        return rows

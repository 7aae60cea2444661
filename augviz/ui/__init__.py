"""The browser app, which is built on Streamlit.

- `pages/` has one folder for each page, with its Python, JavaScript, HTML and CSS.
- `shared/` has what several pages use, such as the image grid and the policy editor.
- `state/` has each browser tab's data (the `Document`), and saves it to files and to links.
- `server/` starts the server, signs visitors in, and draws the header around every page.

Streamlit reruns a page's Python after every click, which is too slow for dragging a slider. The
interactive parts are therefore JavaScript components (see `shared/mounting.py`). They call Python
functions, named actions, directly over HTTP (see `shared/actions.py`).

To add a page, create `pages/NAME/page.py`, define `PAGE = Page(draw, purpose)` in it, and add NAME
to `NAMES` in `pages/__init__.py`. `pages/timings/` is an example in Python alone, and
`pages/present/` is an example with a JavaScript component.
"""

"""The Streamlit dashboard. Users' text reaches a page only through `text` and `tables`."""

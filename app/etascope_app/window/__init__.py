"""The main window, its menus and bars, the model library, and opening and saving."""

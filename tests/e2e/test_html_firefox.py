"""The tests of the page again, in Firefox. Those of the kinds of profiles try nothing more in a browser."""
import page_support
import test_html_contents
import test_html_drawing
import test_html_selection

globals().update({name: type(name, (case,), {"browser_name": "Firefox", "__module__": __name__})
                  for module in (test_html_contents, test_html_drawing, test_html_selection)
                  for name, case in vars(module).items()
                  if isinstance(case, type) and issubclass(case, page_support.PageCase) and name != "Profiles"})

lamina_add_module(layers USES core HOT "hub|initializers")
lamina_link(layers PkgConfig::LaminaUnicode)

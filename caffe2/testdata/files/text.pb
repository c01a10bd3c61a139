
textstd::string"a string
"""Write files safely, and recognise the ones that augviz wrote."""

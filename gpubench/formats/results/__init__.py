"""Result files, one module per format. `reading` recognises them and `writing` lists the exports."""

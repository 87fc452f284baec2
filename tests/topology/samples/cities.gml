Creator "yFiles"
graph [
  directed 1
  node [ id 0 label "Zürich" lat 47.37 lon 8.54 graphics [ x 1 y 2 ] ]
  node [ id 1 label "S&#227;o Paulo" lat -23.55 lon -46.63 ]
  node [ id 2 ]
  edge [ source 0 target 1 ]
  edge [ source 1 target 0 ]
  edge [ source 1 target 2 ]
]
